"""The queue of erasure requests, and one request's progress."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from erasure.limits import BACKUPS, OUTSIDE_REACH
from erasure.models import OPEN, RequestStatus
from erasure.requests import can_cancel, cancel_erasure, get_request, list_requests
from erasure.stores import deployed_stores
from lifecycle.access.actor import Permission
from lifecycle.catalog.scopes import conversation_scope
from lifecycle.ids import parse_id
from vak_project.console.erasures.rows import describe_requests
from vak_project.console.holds import holds_by_id
from vak_project.console.names import short_id
from vak_project.console.pages import Page, errors_on
from vak_project.console.paging import sheet_of

_REFRESH_SECONDS = 2
_VIEWS = {
    "": ("All", RequestStatus.values),
    "open": ("Open", OPEN),
    "waiting": ("Waiting for approval", [RequestStatus.PREVIEWED]),
    "blocked": ("Blocked", [RequestStatus.BLOCKED]),
    "completed": ("Completed", [RequestStatus.COMPLETED]),
    "cancelled": ("Cancelled", [RequestStatus.CANCELLED]),
}


class StartForm(forms.Form):
    conversation = forms.CharField(
        label="Conversation id",
        widget=forms.TextInput({"autocomplete": "off", "placeholder": "conv_…"}),
    )


class Queue(Page):
    def get(self, request: HttpRequest) -> HttpResponse:
        return self._show(StartForm())

    def post(self, request: HttpRequest) -> HttpResponse:
        self.actor.require(Permission.REQUEST_ERASURE)
        form = StartForm(request.POST)
        if form.is_valid():
            with errors_on(form, "conversation"):
                node_id = parse_id(form.cleaned_data["conversation"])
                return redirect("admin:erase", conversation_scope(node_id, actor=self.actor).id)
        return self._show(form, 400)

    def _show(self, form: StartForm, status: int = 200) -> HttpResponse:
        wanted = self.request.GET.get("show", "")
        view = wanted if wanted in _VIEWS else ""
        found = list_requests(actor=self.actor).filter(status__in=_VIEWS[view][1])
        sheet = sheet_of(found, self.request.GET.get("page"))
        return self.show(
            "erasures/queue.html",
            status,
            title="Erasure requests",
            form=form,
            view=view,
            views={key: label for key, (label, _) in _VIEWS.items()},
            sheet=sheet,
            rows=describe_requests(sheet.rows, self.actor),
        )


class Progress(Page):
    def get(self, request: HttpRequest, request_id: UUID) -> HttpResponse:
        erasure = get_request(request_id, actor=self.actor)
        (row,) = describe_requests([erasure], self.actor)
        checks = {check.store: check for check in erasure.checks.all()}
        response = self.show(
            "erasures/progress.html",
            title=f"Erasure {short_id(request_id)}",
            erasure=erasure,
            row=row,
            holds=holds_by_id(erasure.hold_ids, self.actor),
            stores=[(store.title, checks.get(store.name)) for store in deployed_stores()],
            can_cancel=can_cancel(erasure, actor=self.actor),
            beyond_reach=(OUTSIDE_REACH, BACKUPS),
        )
        if row.is_running:
            response["Refresh"] = _REFRESH_SECONDS
        return response


class Cancel(Page):
    def post(self, request: HttpRequest, request_id: UUID) -> HttpResponse:
        cancel_erasure(request_id, actor=self.actor)
        messages.success(request, "The request was cancelled. Nothing was erased.")
        return redirect("admin:erasure", request_id)
