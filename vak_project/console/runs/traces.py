"""Spans and logs: the search, and one trace's waterfall."""

from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse

from governance.retention.telemetry import telemetry_use
from lifecycle.access.actor import Permission
from lifecycle.errors import NotFound
from lifecycle.telemetry.models import Signal
from lifecycle.telemetry.reading import get_trace, list_records
from lifecycle.tenants.directory import list_agents
from vak_project.console.lens import By
from vak_project.console.names import short_id
from vak_project.console.pages import Page, errors_on
from vak_project.console.tables import Table
from vak_project.pages.paging import uncounted_sheet


class Search(forms.Form):
    signal = forms.ChoiceField(
        choices=[(Signal.SPAN, "Spans"), (Signal.LOG, "Logs")], required=False
    )
    trace_id = forms.UUIDField(required=False)
    run_id = forms.UUIDField(required=False)
    agent = forms.CharField(required=False)
    failed = forms.BooleanField(required=False)


class Traces(Table):
    needs = Permission.OVERSEE
    narrows_by = By.BOTH
    searches, searches_for = ("name", "attributes"), "A name or an attribute"
    sorts = {"name": "name", "started": "-started_at", "took": "-microseconds"}

    def get(self, request: HttpRequest) -> HttpResponse:
        search, everything = Search(request.GET), list_records(actor=self.actor)
        found = everything.none()
        if search.is_valid():
            wanted = search.cleaned_data
            wanted["signal"] = wanted["signal"] or Signal.SPAN
            with errors_on(search, caught=(NotFound,)):
                found = list_records(**wanted, actor=self.actor)
        found = self.arranged(found.filter(self.lens.rows("created_at")))
        return self.show(
            "runs/traces.html",
            title="Traces & logs",
            search=search,
            agents=list_agents(actor=self.actor),
            sheet=uncounted_sheet(found, self.page),
            telemetry=telemetry_use(actor=self.actor),
        )


class OneTrace(Page):
    needs = Permission.OVERSEE

    def get(self, request: HttpRequest, trace_id: UUID) -> HttpResponse:
        found = get_trace(trace_id, actor=self.actor)
        return self.show(
            "runs/trace.html",
            title=f"Trace {short_id(trace_id)}",
            trace_id=trace_id,
            waterfall=found,
            run_ids=sorted({bar.span.run_id for bar in found.bars if bar.span.run_id}),
        )
