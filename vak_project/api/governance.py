"""Holds, retention and erasure."""

from collections.abc import Callable
from typing import Any, TypeVar

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s

from erasure import requests
from erasure.models import OPEN, ErasureRequest
from erasure.preview import preview_erasure
from erasure.receipts import get_receipt
from governance import holds
from governance.models import Hold
from governance.retention import retention_of, set_retention
from lifecycle.catalog.scopes import parse_scope
from lifecycle.ids import parse_id
from lifecycle.keystore.signing import public_key_pem
from vak_project.api.base import Input, Paging, View, list_of
from vak_project.api.errors import json_response, raw_json_response
from vak_project.documents import (
    Document,
    HoldDocument,
    PreviewDocument,
    RequestDocument,
    TenantDocument,
)

Dated = TypeVar("Dated", Hold, ErasureRequest)


class ScopeField(s.CharField):
    """`KIND:ID`, or the same as an object."""

    def to_internal_value(self, data: Any) -> str:
        if isinstance(data, dict) and data.keys() == {"kind", "id"}:
            data = f"{data['kind']}:{data['id']}"
        return super().to_internal_value(data)


class Scoped(Input):
    scope = ScopeField(help_text="KIND:ID")


class Reasoned(Input):
    reason = s.CharField()


class NewHold(Scoped, Reasoned):
    pass


class Confirmation(Scoped):
    confirm_digest = s.CharField()


class RetentionChange(Input):
    trash_days = s.IntegerField(required=False)
    cooling_days = s.IntegerField(required=False)


class SignedReceipt(Document):
    receipt = s.DictField()
    signature = s.CharField()


class PublicKey(Document):
    public_key = s.CharField()


def _newest_first(view: View, document: type[Document], rows: QuerySet[Dated]) -> HttpResponse:
    given = view.given(Paging)
    if given.get("after"):
        last = rows.filter(pk=parse_id(given["after"])).first()
        if last is None:
            raise s.ValidationError({"after": ["It is not in this list."]})
        older = rows.filter(created_at__lte=last.created_at)
        rows = older.exclude(created_at=last.created_at, id__gte=last.id)
    return view.page(document, list(rows[: given["limit"] + 1]), given["limit"])


class Holds(View):
    @extend_schema(parameters=[Paging], responses=list_of(HoldDocument))
    def get(self, request: HttpRequest) -> HttpResponse:
        return _newest_first(self, HoldDocument, holds.list_holds(actor=self.actor))

    @extend_schema(request=NewHold, responses={201: HoldDocument})
    def post(self, request: HttpRequest) -> HttpResponse:
        given = self.given(NewHold)
        scope = parse_scope(given["scope"], actor=self.actor)
        hold_id = self.once(lambda: holds.place_hold(scope, given["reason"], actor=self.actor).id)
        return self.answer(HoldDocument, holds.get_hold(hold_id, actor=self.actor), 201)


class HoldRelease(View):
    @extend_schema(request=Reasoned, responses=HoldDocument)
    def post(self, request: HttpRequest, id: str) -> HttpResponse:
        reason = self.given(Reasoned)["reason"]
        hold_id = self.once(lambda: holds.release_hold(parse_id(id), reason, actor=self.actor).id)
        return self.answer(HoldDocument, holds.get_hold(hold_id, actor=self.actor))


class Retention(View):
    @extend_schema(responses=TenantDocument)
    def get(self, request: HttpRequest) -> HttpResponse:
        return self.answer(TenantDocument, retention_of(actor=self.actor))

    @extend_schema(request=RetentionChange, responses=TenantDocument)
    def post(self, request: HttpRequest) -> HttpResponse:
        self.once(lambda: set_retention(**self.given(RetentionChange), actor=self.actor).id)
        return self.get(request)


class ErasurePreview(View):
    @extend_schema(request=Scoped, responses=PreviewDocument)
    def post(self, request: HttpRequest) -> HttpResponse:
        scope = parse_scope(self.given(Scoped)["scope"], actor=self.actor)
        return self.answer(PreviewDocument, preview_erasure(scope, actor=self.actor))


class Erasures(View):
    @extend_schema(
        operation_id="list_erasures", parameters=[Paging], responses=list_of(RequestDocument)
    )
    def get(self, request: HttpRequest) -> HttpResponse:
        found = requests.list_requests(actor=self.actor).prefetch_related("checks")
        return _newest_first(self, RequestDocument, found)

    @extend_schema(request=Confirmation, responses={202: RequestDocument, 200: RequestDocument})
    def post(self, request: HttpRequest) -> HttpResponse:
        """202 means accepted, not erased: poll the request. 200 means that it has ended."""
        given = self.given(Confirmation)
        scope, digest = parse_scope(given["scope"], actor=self.actor), given["confirm_digest"]
        request_id = self.once(lambda: requests.request_erasure(scope, digest, actor=self.actor).id)
        made = requests.get_request(request_id, actor=self.actor)
        return self.answer(RequestDocument, made, 202 if made.status in OPEN else 200)


class OneErasure(View):
    @extend_schema(responses=RequestDocument)
    def get(self, request: HttpRequest, id: str) -> HttpResponse:
        return self.answer(RequestDocument, requests.get_request(parse_id(id), actor=self.actor))


class ErasureDecision(View):
    @extend_schema(request=None, responses=RequestDocument)
    def post(
        self, request: HttpRequest, id: str, action: Callable[..., ErasureRequest]
    ) -> HttpResponse:
        request_id = self.once(lambda: action(parse_id(id), actor=self.actor).id)
        return self.answer(RequestDocument, requests.get_request(request_id, actor=self.actor))


class ErasureReceipt(View):
    @extend_schema(responses=SignedReceipt)
    def get(self, request: HttpRequest, id: str) -> HttpResponse:
        return raw_json_response(get_receipt(parse_id(id), actor=self.actor).signed.encode())


class ReceiptKey(View):
    @extend_schema(responses=PublicKey)
    def get(self, request: HttpRequest) -> HttpResponse:
        return json_response({"public_key": public_key_pem()})
