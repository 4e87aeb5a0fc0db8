"""Asking for an export of data, or of the audit log."""

from datetime import UTC, date, datetime, time
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from governance.exports import requests
from governance.holds import get_standing_hold
from governance.models import ExportKind
from lifecycle.access.actor import Permission
from lifecycle.catalog.scopes import Scope, ScopeKind, parse_scope
from lifecycle.ids import parse_id
from vak_project.console.asking import Ask, Question
from vak_project.console.confirm import Confirm, Prompt
from vak_project.console.fields import date_field
from vak_project.console.names import Named
from vak_project.console.operating.exports import KIND_LABELS, describe_exports, name_scopes
from vak_project.console.operating.subjects import Subjects
from vak_project.console.picking import Picker
from vak_project.pages.paging import sheet_of


def _to_preview(scope: Scope) -> HttpResponse:
    return redirect(reverse("admin:new_export", query={"scope": str(scope)}))


class Pick(Ask):
    needs = Permission.EXPORT

    def get(self, request: HttpRequest, **ids: object) -> HttpResponse:
        """A member has nothing to choose from here."""
        if self.actor.person_id:
            return _to_preview(Scope(ScopeKind.PERSON, self.actor.person_id))
        return super().get(request)

    def question(self) -> Question:
        return Question(
            "New export",
            "You see what it will have before it starts. To export all that a hold covers, open "
            "that hold.",
            "Continue",
            reverse("admin:exports"),
        )

    def make_form(self, **options: Any) -> Picker:
        return Picker(actor=self.actor, **options)

    def submit(self, given: dict[str, Any]) -> HttpResponse:
        return _to_preview(given["target"])


class _Start(Confirm):
    needs = Permission.EXPORT
    template = "export.html"

    def prompt(self, kind: str, named: Named) -> Prompt:
        back = self.way_back(named.url or reverse("admin:exports"))
        facts: dict[str, object] = {"kind": kind, "named": named}
        return Prompt("Start an export", "Start the export", back, facts, tone="primary")


class ExportScope(_Start):
    def preview(self) -> Prompt:
        scope = self._scope()
        return self.prompt(scope.kind, name_scopes([scope], self.actor)[scope.id])

    def act(self, given: dict[str, Any]) -> HttpResponse:
        return redirect("admin:export", requests.request_export(self._scope(), actor=self.actor).pk)

    def _scope(self) -> Scope:
        return parse_scope(self.request.GET["scope"], actor=self.actor)


class ExportHold(_Start):
    def preview(self) -> Prompt:
        hold = get_standing_hold(parse_id(self.request.GET["hold"]), actor=self.actor)
        return self.prompt("hold", Subjects([], self.actor).about("hold", hold.id))

    def act(self, given: dict[str, Any]) -> HttpResponse:
        export = requests.request_hold_export(parse_id(self.request.GET["hold"]), actor=self.actor)
        return redirect("admin:export", export.pk)


def new_export(request: HttpRequest) -> HttpResponseBase:
    view = ExportHold if "hold" in request.GET else ExportScope if "scope" in request.GET else Pick
    return view.as_view()(request)


def _start_of(day: date | None) -> datetime | None:
    return datetime.combine(day, time.min, UTC) if day else None


class AuditExportForm(Picker):
    # The picker has its own `since` and `until`, which belong to a filter.
    first_day = date_field("From the start of (UTC)", required=False)
    end_day = date_field("Until the start of (UTC)", required=False)
    kinds = forms.MultipleChoiceField(
        required=False,
        widget=forms.CheckboxSelectMultiple,
        choices=sorted(KIND_LABELS.items(), key=lambda choice: choice[1]),
    )


class AuditExport(Ask):
    needs = Permission.OVERSEE
    form_template = "operating/audit_export.html"

    def post(self, request: HttpRequest, **ids: object) -> HttpResponse:
        self.actor.require(Permission.EXPORT)
        return super().post(request)

    def question(self) -> Question:
        return Question(
            "Audit export",
            "Audit records and their erasure receipts, in a signed bundle with no content.",
            "Start the export",
            reverse("admin:audit"),
        )

    def make_form(self, **options: Any) -> AuditExportForm:
        return AuditExportForm(actor=self.actor, **options)

    def initial(self) -> dict[str, Any]:
        return {"covers": str(Scope(ScopeKind.TENANT, self.actor.tenant_id))}

    def submit(self, given: dict[str, Any]) -> HttpResponse:
        export = requests.request_audit_export(
            given["target"],
            since=_start_of(given["first_day"]),
            until=_start_of(given["end_day"]),
            kinds=given["kinds"],
            actor=self.actor,
        )
        return redirect("admin:export", export.pk)

    def show(self, template: str, status: int = 200, **context: object) -> HttpResponse:
        earlier = requests.list_exports(actor=self.actor).filter(kind=ExportKind.AUDIT)
        sheet = sheet_of(earlier, self.request.GET.get("page"))
        rows = describe_exports(sheet.rows, self.actor)
        return super().show(template, status, sheet=sheet, rows=rows, **context)
