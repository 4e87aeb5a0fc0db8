"""Audit records in words."""

from collections.abc import Sequence
from typing import NamedTuple

from django import forms
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from lifecycle.access.actor import Permission
from lifecycle.audit.events import Cause, Event
from lifecycle.audit.log import records
from lifecycle.audit.models import AuditRecord
from lifecycle.phrases import counted
from vak_project.console.names import Directory, Named, Who
from vak_project.console.pages import Page
from vak_project.console.paging import sheet_of

# These change no state, and would crowd out the events that do.
NO_TRANSITION = (Event.READ, Event.LISTED, Event.SEARCHED, Event.LINK_ISSUED)
_CAUSES = {Cause.POLICY.value: "by policy", Cause.HOLD.value: "because of a hold"}


class Line(NamedTuple):
    record: AuditRecord
    detail: str
    subject: Named
    who: Who
    erasure_url: str


def describe(rows: Sequence[AuditRecord]) -> list[Line]:
    names = Directory(one for row in rows for one in (row.actor_id, row.subject_id))
    return [
        Line(
            row,
            ", ".join(filter(None, [_detail(row), _CAUSES.get(row.cause)])),
            names.subject(row.subject_kind, row.subject_id),
            names.who(row.actor_id, row.role, row.via),
            _erasure_url(row),
        )
        for row in rows
    ]


def _detail(record: AuditRecord) -> str:
    if record.amount is not None and record.event == Event.RETENTION_SET:
        return f"trash window of {counted(record.amount, 'day')}"
    if record.amount is not None and record.event in (Event.IMPORTED, Event.LISTED):
        return counted(record.amount, "conversation")
    if record.from_state and record.to_state:
        return f"from {record.from_state} to {record.to_state}"
    return f"as {record.to_state}" if record.to_state else ""


def _erasure_url(record: AuditRecord) -> str:
    """A record's cause is a hold or an erasure request."""
    about_a_hold = record.event in (Event.HOLD_PLACED, Event.HOLD_RELEASED)
    if about_a_hold or record.cause_id in (None, record.subject_id):
        return ""
    return reverse("admin:erasure", args=[record.cause_id])


class AuditFilter(forms.Form):
    event = forms.ChoiceField(choices=[("", "Every event"), *Event.choices], required=False)
    subject = forms.UUIDField(required=False, widget=forms.HiddenInput)


class AuditLog(Page):
    needs = Permission.OVERSEE

    def get(self, request: HttpRequest) -> HttpResponse:
        form, found = AuditFilter(request.GET), records(actor=self.actor)
        form.full_clean()
        if event := form.cleaned_data.get("event"):
            found = found.filter(event=event)
        if subject_id := form.cleaned_data.get("subject"):
            found = found.filter(subject_id=subject_id)
        sheet = sheet_of(found, request.GET.get("page"), 50)
        return self.show(
            "audit.html", title="Audit log", form=form, sheet=sheet, lines=describe(sheet.rows)
        )
