"""What a member does to one item."""

from collections.abc import Callable
from typing import NamedTuple
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from erasure.models import OPEN
from erasure.preview import preview_erasure
from erasure.receipts import get_receipt
from erasure.requests import cancel_erasure, list_requests, request_erasure
from governance.exports.requests import request_export
from governance.workdirs import keep_environment
from lifecycle import jsontext
from lifecycle.access.actor import Actor
from lifecycle.artifacts.writing import review
from lifecycle.catalog import states
from lifecycle.catalog.nodes import get_stored_node
from lifecycle.catalog.scopes import scope_of
from lifecycle.documents.forgetting import forget, reaffirm
from lifecycle.errors import NotFound, PreviewChanged
from lifecycle.tracked.inbox import acknowledge
from lifecycle.tracked.items import find_item
from lifecycle.tracked.models import Environment
from vak_project.downloads import small_file
from vak_project.member.cards import cards
from vak_project.member.pages import Page


class Act(NamedTuple):
    do: Callable[..., object]
    done: str
    # The page that follows, unless the form names one. By default it is the item's.
    then: str = ""


def _export(node_id: UUID, *, actor: Actor) -> None:
    request_export(scope_of(get_stored_node(node_id, actor=actor)), actor=actor)


def _withdraw(node_id: UUID, *, actor: Actor) -> None:
    for request in list_requests(actor=actor).filter(scope_id=node_id, status__in=OPEN):
        cancel_erasure(request.id, actor=actor)


def _reject_candidate(node_id: UUID, *, actor: Actor) -> None:
    row = find_item(Environment, node_id, actor=actor)
    if row.candidate_id is None:
        raise NotFound("It has no candidate.")
    review(row.candidate_id, row.candidate_version, "reject", actor=actor)


_ACTS = {
    "archive": Act(states.archive, "It is archived. A search still finds it."),
    "unarchive": Act(states.unarchive, "It is back among your conversations."),
    "trash": Act(states.trash, "It is in the trash.", "trash"),
    "restore": Act(states.restore, "It is restored."),
    "export": Act(_export, "Your copy is being made.", "data"),
    "withdraw": Act(_withdraw, "Your request is withdrawn."),
    "read": Act(acknowledge, "It is marked as read."),
    "keep": Act(keep_environment, "It is kept for longer."),
    "reject": Act(_reject_candidate, "It is rejected."),
}
# These are for the revision that was shown.
_ON_A_MEMORY = {
    "forget": Act(forget, "It is forgotten.", "memories"),
    "confirm": Act(reaffirm, "It now stays even if the conversation that it came from is deleted."),
}


class Do(Page):
    def post(self, request: HttpRequest, node_id: UUID, verb: str) -> HttpResponse:
        get_stored_node(node_id, actor=self.actor)
        if (act := (_ACTS | _ON_A_MEMORY).get(verb)) is None:
            raise NotFound("There is no such page.")
        shown = request.POST.get("revision", "")
        revision = [int(shown) if shown.isdecimal() and len(shown) < 18 else 0] * (
            verb in _ON_A_MEMORY
        )
        act.do(node_id, *revision, actor=self.actor)
        messages.success(request, act.done)
        return self.back(
            reverse(f"member:{act.then}") if act.then else reverse("member:item", args=[node_id])
        )


class Delete(Page):
    """GET shows what would go, and POST erases it or asks a steward to."""

    def get(self, request: HttpRequest, node_id: UUID) -> HttpResponse:
        return self._ask(node_id)

    def post(self, request: HttpRequest, node_id: UUID) -> HttpResponse:
        scope = scope_of(get_stored_node(node_id, actor=self.actor))
        try:
            made = request_erasure(scope, request.POST.get("digest", ""), actor=self.actor)
        except PreviewChanged:
            return self._ask(node_id, 409)
        messages.success(
            request, "It is being deleted." if made.approved_at else "An admin has been asked."
        )
        return redirect("member:item", node_id)

    def _ask(self, node_id: UUID, status: int = 200) -> HttpResponse:
        node = get_stored_node(node_id, actor=self.actor)
        preview = preview_erasure(scope_of(node), actor=self.actor)
        return self.show(
            "delete.html",
            status,
            title="Ask an admin to delete this" if preview.needs_approval else "Delete permanently",
            card=cards([node], self.actor)[0],
            preview=preview,
            changed=status == 409,
        )


class Receipt(Page):
    section = "data"

    def get(self, request: HttpRequest, request_id: UUID, as_file: bool = False) -> HttpResponse:
        signed = get_receipt(request_id, actor=self.actor).signed
        if as_file:
            return small_file(signed, "application/json", f"receipt-{request_id}.json")
        return self.show(
            "receipt.html", title="Receipt", receipt=jsontext.decode(signed)["receipt"]
        )
