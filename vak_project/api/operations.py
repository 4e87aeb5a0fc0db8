"""Status, the reconciler, the audit log, and admission switches."""

from collections.abc import Callable
from functools import cache
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.utils.module_loading import import_string
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s

from governance.retention import retention_of
from lifecycle.audit.log import records
from lifecycle.catalog.listing import usage
from lifecycle.catalog.scopes import parse_scope
from lifecycle.ids import parse_id
from lifecycle.journal.pinning import check_pins
from lifecycle.sql import drop_lost_connections
from lifecycle.tenants.models import AgentState
from lifecycle.tenants.states import set_agent_state
from reconciler.controls import tick_now
from reconciler.health import data_health
from reconciler.integrity import last_verification, verify_integrity
from reconciler.plan import pending_plan
from vak_project import documents as d
from vak_project.api.base import Input, Paging, View, list_of
from vak_project.api.errors import json_response


class UsageFilter(Input):
    scope = s.CharField(required=False, help_text="KIND:ID")


class AuditFilter(Paging):
    after = s.IntegerField(required=False, min_value=0, max_value=2**62)  # type: ignore[assignment]
    subject = s.CharField(required=False)


class Usages(d.Document):
    data = d.UsageDocument(many=True)  # type: ignore[assignment]


class Plan(d.Document):
    data = d.ActionDocument(many=True)  # type: ignore[assignment]


class Integrity(d.Document):
    last_verification = d.VerificationDocument(allow_null=True)


def healthz(request: HttpRequest) -> HttpResponse:
    drop_lost_connections()
    check_pins()
    return json_response({"status": "ok"})


@cache
def _openapi() -> object:
    generator = import_string("drf_spectacular.generators.SchemaGenerator")
    return generator(urlconf="vak_project.api.urls").get_schema(public=True)


def schema(request: HttpRequest) -> HttpResponse:
    return json_response(_openapi())


class DataStatus(View):
    @extend_schema(responses=d.HealthDocument)
    def get(self, request: HttpRequest) -> HttpResponse:
        return self.answer(d.HealthDocument, data_health(actor=self.actor))


class DataUsage(View):
    @extend_schema(parameters=[UsageFilter], responses=Usages)
    def get(self, request: HttpRequest) -> HttpResponse:
        named = self.given(UsageFilter).get("scope")
        scope = parse_scope(named, actor=self.actor) if named else None
        return self.answer(Usages, {"data": usage(actor=self.actor, scope=scope)})


class PendingPlan(View):
    @extend_schema(responses=Plan)
    def get(self, request: HttpRequest) -> HttpResponse:
        return self.answer(Plan, {"data": pending_plan(actor=self.actor)})


class Tick(View):
    @extend_schema(request=None, responses=d.OutcomeDocument)
    def post(self, request: HttpRequest) -> HttpResponse:
        return self.answer(d.OutcomeDocument, tick_now(actor=self.actor))


class Transitions(View):
    @extend_schema(parameters=[AuditFilter], responses=list_of(d.AuditDocument))
    def get(self, request: HttpRequest) -> HttpResponse:
        """Audit records, newest first."""
        found, given = records(actor=self.actor), self.given(AuditFilter)
        if given.get("subject"):
            found = found.filter(subject_id=parse_id(given["subject"]))
        if "after" in given:
            found = found.filter(n__lt=given["after"])
        return self.page(d.AuditDocument, list(found[: given["limit"] + 1]), given["limit"], "n")


class LastIntegrity(View):
    @extend_schema(responses=Integrity)
    def get(self, request: HttpRequest) -> HttpResponse:
        return self.answer(Integrity, {"last_verification": last_verification(actor=self.actor)})


class VerifyIntegrity(View):
    @extend_schema(request=None, responses=d.VerificationDocument)
    def post(self, request: HttpRequest) -> HttpResponse:
        return self.answer(d.VerificationDocument, verify_integrity(actor=self.actor))


class TenantControl(View):
    @extend_schema(request=None, responses=d.TenantDocument)
    def post(self, request: HttpRequest, action: Callable[..., object]) -> HttpResponse:
        def act() -> UUID:
            action(actor=self.actor)
            return self.actor.tenant_id

        self.once(act)
        return self.answer(d.TenantDocument, retention_of(actor=self.actor))


class AgentSwitch(View):
    @extend_schema(request=None, responses=d.AgentDocument)
    def post(self, request: HttpRequest, name: str, state: AgentState) -> HttpResponse:
        return self.answer(d.AgentDocument, set_agent_state(name, state, actor=self.actor))
