"""Receipts: the signed file, the key that checks it, and a page to print."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header

from erasure.receipts import get_receipt
from erasure.stores import in_order, title_of
from lifecycle import jsontext
from lifecycle.access.actor import Via
from lifecycle.keystore.signing import public_key_pem
from vak_project.console.pages import Page

KEY_FILE = "vak-public-key.pem"


class ReceiptFile(Page):
    def get(self, request: HttpRequest, request_id: UUID) -> HttpResponse:
        signed = get_receipt(request_id, actor=self.actor).signed
        return _download(signed, "application/json", _file_name(request_id))


class PublicKey(Page):
    def get(self, request: HttpRequest) -> HttpResponse:
        return _download(public_key_pem(), "application/x-pem-file", KEY_FILE)


class PrintedReceipt(Page):
    """Every fact comes from the signed file, so the page says no more than the signature does."""

    def get(self, request: HttpRequest, request_id: UUID) -> HttpResponse:
        signed = jsontext.decode(get_receipt(request_id, actor=self.actor).signed)
        receipt = signed["receipt"]
        kind, _, scope_id = receipt["scope"].partition(":")
        context = signed | {
            "stores": [
                (title_of(name), receipt["stores"][name])
                for name in sorted(receipt["stores"], key=in_order)
            ],
            "scope_kind": kind,
            "scope_id": scope_id,
            "from_cli": Via.CLI in (receipt["requested"]["via"], receipt["approved"]["via"]),
            "receipt_file": _file_name(request_id),
            "key_file": KEY_FILE,
        }
        return render(request, "console/erasures/receipt.html", context)


def _file_name(request_id: UUID) -> str:
    return f"receipt-{request_id}.json"


def _download(text: str, content_type: str, name: str) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(text.encode(), content_type, headers=headers)
