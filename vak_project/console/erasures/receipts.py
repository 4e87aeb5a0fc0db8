"""Receipts: the signed file, the key that checks it, a page to print, and later checks."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from erasure.models import EVIDENCE_SCOPE
from erasure.receipts import get_receipt
from lifecycle import jsontext
from lifecycle.access.actor import Permission, Via
from lifecycle.errors import NotFound
from lifecycle.keystore.signing import public_key_pem
from reconciler.rechecks import list_rechecks, verify_again
from vak_project.console.erasures.checks import later_checks, store_lines
from vak_project.console.erasures.copies import copies_of
from vak_project.console.pages import Page
from vak_project.downloads import small_file

KEY_FILE = "vak-public-key.pem"


class ReceiptFile(Page):
    def get(self, request: HttpRequest, request_id: UUID) -> HttpResponse:
        signed = get_receipt(request_id, actor=self.actor).signed
        return small_file(signed, "application/json", _file_name(request_id))


class PublicKey(Page):
    def get(self, request: HttpRequest) -> HttpResponse:
        return small_file(public_key_pem(), "application/x-pem-file", KEY_FILE)


class PrintedReceipt(Page):
    """Every fact comes from the signed file, so the page says no more than the signature does."""

    def get(self, request: HttpRequest, request_id: UUID) -> HttpResponse:
        signed = jsontext.decode(get_receipt(request_id, actor=self.actor).signed)
        receipt = signed["receipt"]
        kind, _, scope_id = receipt["scope"].partition(":")
        context = signed | {
            "stores": store_lines(receipt["stores"]),
            "backups": copies_of(receipt["backups"]["holding_ciphertext"]),
            **later_checks(request_id, request.GET.get("page"), self.actor),
            "is_of_evidence": kind == EVIDENCE_SCOPE,
            "scope_kind": kind,
            "scope_id": scope_id,
            "from_cli": Via.CLI in (receipt["requested"]["via"], receipt["approved"]["via"]),
            "receipt_file": _file_name(request_id),
            "key_file": KEY_FILE,
        }
        return render(request, "console/erasures/receipt.html", context)


class VerifyAgain(Page):
    needs = Permission.OVERSEE

    def post(self, request: HttpRequest, request_id: UUID) -> HttpResponse:
        recheck = verify_again(request_id, actor=self.actor)
        if recheck.passed:
            messages.success(request, "Checked again: Vak's stores have nothing of it.")
        else:
            said = "A store failed the check, so the reconciler will purge again."
            messages.error(request, f"{said} Later checks, below, says which.")
        return redirect(self.way_back(reverse("admin:erasure", args=[recheck.request_id])))


class RecheckFile(Page):
    def get(self, request: HttpRequest, request_id: UUID, recheck_id: UUID) -> HttpResponse:
        recheck = list_rechecks(request_id, actor=self.actor).filter(pk=recheck_id).first()
        if recheck is None:
            raise NotFound("That receipt has no later check with that id.")
        return small_file(recheck.signed, "application/json", f"recheck-{recheck_id}.json")


def _file_name(request_id: UUID) -> str:
    return f"receipt-{request_id}.json"
