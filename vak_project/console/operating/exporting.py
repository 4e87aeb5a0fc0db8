"""Asking for an export of data, or of the audit log."""

from datetime import UTC, date, datetime, time
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from governance.exports import requests
from governance.holds import get_standing_hold
from governance.models import ExportKind
from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog.scopes import Scope, ScopeKind, parse_scope, person_scope
from lifecycle.ids import parse_id
from vak_project.console.confirm import Confirm, Prompt
from vak_project.console.operating.exports import KIND_LABELS, describe_exports, name_scope
from vak_project.console.operating.fields import place_field
from vak_project.console.operating.subjects import Subjects
from vak_project.console.pages import Page, errors_on
from vak_project.console.paging import sheet_of


class PersonForm(forms.Form):
    """An identity is content, so it comes by POST and only the person's id goes in an address."""

    person = forms.CharField(
        label="Email address or user id", widget=forms.TextInput({"autocomplete": "off"})
    )


class NewExport(Confirm):
    needs = Permission.EXPORT
    template = "export.html"

    def get(self, request: HttpRequest, **ids: object) -> HttpResponse:
        if self._is_chosen():
            return super().get(request)
        if not self.actor.can(Permission.OVERSEE) and self.actor.person_id:
            return self._to_preview(Scope(ScopeKind.PERSON, self.actor.person_id))
        return self._pick(PersonForm())

    def post(self, request: HttpRequest, **ids: object) -> HttpResponse:
        if self._is_chosen():
            return super().post(request)
        if (form := PersonForm(request.POST)).is_valid():
            with errors_on(form, "person"):
                return self._to_preview(person_scope(form.cleaned_data["person"], actor=self.actor))
        return self._pick(form, 400)

    def preview(self) -> Prompt:
        if hold := self.request.GET.get("hold"):
            kind, scope_id = "hold", get_standing_hold(parse_id(hold), actor=self.actor).id
        else:
            kind, scope_id = self._scope()
        named = name_scope(kind, scope_id, Subjects([scope_id], self.actor), self.actor)
        back = self.way_back(reverse("admin:exports"))
        return Prompt("Start an export", "Start the export", back, {"kind": kind, "named": named})

    def act(self, given: dict[str, Any]) -> HttpResponse:
        if hold := self.request.GET.get("hold"):
            export = requests.request_hold_export(parse_id(hold), actor=self.actor)
        else:
            export = requests.request_export(self._scope(), actor=self.actor)
        return redirect("admin:export", export.pk)

    def _is_chosen(self) -> bool:
        return bool(self.request.GET.get("scope") or self.request.GET.get("hold"))

    def _scope(self) -> Scope:
        return parse_scope(self.request.GET["scope"], actor=self.actor)

    def _to_preview(self, scope: Scope) -> HttpResponse:
        return redirect(reverse("admin:new_export", query={"scope": str(scope)}))

    def _pick(self, form: PersonForm, status: int = 200) -> HttpResponse:
        places = forms.Form()
        places.fields["scope"] = place_field("Export", self.actor)
        return self.show(
            "operating/new_export.html", status, title="New export", form=form, places=places
        )


def _day_field(label: str) -> forms.DateField:
    return forms.DateField(label=label, required=False, widget=forms.DateInput({"type": "date"}))


def _start_of(day: date | None) -> datetime | None:
    return datetime.combine(day, time.min, UTC) if day else None


class AuditExportForm(forms.Form):
    scope = forms.ChoiceField()
    since = _day_field("From the start of (UTC)")
    until = _day_field("Until the start of (UTC)")
    kinds = forms.MultipleChoiceField(
        required=False,
        widget=forms.CheckboxSelectMultiple,
        choices=sorted(KIND_LABELS.items(), key=lambda choice: choice[1]),
    )

    def __init__(self, actor: Actor, *args: Any) -> None:
        super().__init__(*args)
        self.fields["scope"] = place_field("Records about", actor)


class AuditExport(Page):
    needs = Permission.OVERSEE

    def get(self, request: HttpRequest) -> HttpResponse:
        return self._ask(AuditExportForm(self.actor))

    def post(self, request: HttpRequest) -> HttpResponse:
        self.actor.require(Permission.EXPORT)
        if (form := AuditExportForm(self.actor, request.POST)).is_valid():
            given = form.cleaned_data
            with errors_on(form):
                export = requests.request_audit_export(
                    parse_scope(given["scope"], actor=self.actor),
                    since=_start_of(given["since"]),
                    until=_start_of(given["until"]),
                    kinds=given["kinds"],
                    actor=self.actor,
                )
                return redirect("admin:export", export.pk)
        return self._ask(form, 400)

    def _ask(self, form: AuditExportForm, status: int = 200) -> HttpResponse:
        earlier = requests.list_exports(actor=self.actor).filter(kind=ExportKind.AUDIT)
        sheet = sheet_of(earlier, self.request.GET.get("page"))
        return self.show(
            "operating/audit_export.html",
            status,
            title="Audit export",
            form=form,
            sheet=sheet,
            rows=describe_exports(sheet.rows, self.actor),
        )
