"""Previewing an erasure, then asking for it or approving it."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from erasure.limits import BACKUPS, OUTSIDE_REACH
from erasure.models import ErasureRequest, RequestStatus
from erasure.preview import Preview, preview_erasure
from erasure.reach import in_words
from erasure.requests import approve_erasure, get_request, request_erasure
from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog.models import Node
from lifecycle.catalog.scopes import Scope, conversation_scope
from lifecycle.conversations.summaries import Summary, summarise
from lifecycle.errors import Conflict
from vak_project.console import names
from vak_project.console.confirm import Confirm, Prompt, TypedForm
from vak_project.console.erasures.rows import describe_requests
from vak_project.console.holds import holds_by_id


class EraseForm(TypedForm):
    word = "ERASE"


class Erase(Confirm):
    needs = Permission.REQUEST_ERASURE
    template = "erase.html"
    form_class = EraseForm

    def preview(self) -> Prompt:
        preview = preview_erasure(self._scope(), actor=self.actor)
        return _prompt(preview, self.actor, names.conversation(preview.target.what.id).url)

    def act(self, given: dict[str, Any]) -> HttpResponse:
        request = request_erasure(self._scope(), given["digest"], actor=self.actor)
        return redirect("admin:erasure", request.id)

    def _scope(self) -> Scope:
        return conversation_scope(self.kwargs["node_id"], actor=self.actor)


class Approve(Confirm):
    needs = Permission.APPROVE_ERASURE
    template = "erase.html"
    form_class = EraseForm

    def preview(self) -> Prompt:
        request = self._request()
        preview = self._impact(request)
        (row,) = describe_requests([request], self.actor)
        back = reverse("admin:erasure", args=[request.id])
        return _prompt(preview, self.actor, back, asked=row)

    def act(self, given: dict[str, Any]) -> HttpResponse:
        request = approve_erasure(self.kwargs["request_id"], given["digest"], actor=self.actor)
        return redirect("admin:erasure", request.id)

    def _request(self) -> ErasureRequest:
        return get_request(self.kwargs["request_id"], actor=self.actor)

    def _impact(self, request: ErasureRequest) -> Preview:
        if request.status != RequestStatus.PREVIEWED or request.scope is None:
            raise Conflict("That request isn't waiting for approval any more.")
        return preview_erasure(request.scope, actor=self.actor)


def _prompt(preview: Preview, actor: Actor, back: str, **facts: object) -> Prompt:
    title = button = f"Erase {in_words(preview.counts)}"
    if preview.needs_approval:
        button = "Ask a steward to erase it"
    elif preview.hold_ids:
        button = "Record the request as blocked"
    # A database restore may have dropped the catalog's row and left only keys to erase.
    nodes = list(Node.objects.visible_to(actor).filter(pk=preview.target.what.id))
    summary = summarise(nodes, actor=actor).get(preview.target.what.id, Summary())
    facts |= {
        "named": names.conversation(preview.target.what.id, summary.title),
        "people": summary.people,
        "preview": preview,
        "holds": holds_by_id(preview.hold_ids, actor),
        "beyond_reach": (OUTSIDE_REACH, BACKUPS),
    }
    return Prompt(title, button, back, facts, preview.confirm_digest)
