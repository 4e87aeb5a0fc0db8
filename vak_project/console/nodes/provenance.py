"""Where a piece came from and what has happened to it, in words."""

from collections.abc import Collection, Sequence
from typing import NamedTuple
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog.kinds import Kind
from lifecycle.catalog.models import PieceStatus
from lifecycle.documents.review import keep
from lifecycle.ids import parse_id
from lifecycle.keystore.root import TenantKeys
from lifecycle.people.identities import identities_of, plain
from lifecycle.pieces.bodies import Body
from lifecycle.pieces.history import Step, sources_of
from lifecycle.pieces.models import Happened
from lifecycle.pieces.opening import Opened
from vak_project.console import names
from vak_project.console.operating.subjects import Subjects
from vak_project.console.pages import Page

_SAID: dict[str, str] = {
    Happened.OBSERVED: "Stored",
    Happened.AMENDED: "Stored as a new version",
    Happened.REAFFIRMED: "Re-affirmed",
    Happened.REPEATED: "Sent again",
    Happened.RELEASED: "Released from quarantine",
    Happened.NEAR_DUPLICATE: "Nearly repeats",
    Happened.POSSIBLE_CONFLICT: "May conflict with",
    Happened.CONFLICT: "Conflicts with",
    Happened.SUPERSEDED: "Superseded by",
    Happened.KEPT: "Kept after losing a source",
    Happened.PROMOTED: "Promoted into a folder",
}
_REVIEWED: dict[str, str] = {
    PieceStatus.CANDIDATE: "Submitted for review",
    PieceStatus.VERIFIED: "Approved",
    PieceStatus.REJECTED: "Rejected",
}
_RELATIONS = (
    Happened.NEAR_DUPLICATE,
    Happened.POSSIBLE_CONFLICT,
    Happened.CONFLICT,
    Happened.SUPERSEDES,
    Happened.SUPERSEDED,
)
_CLOSED = names.Named("one that is hidden or gone")


class Happening(NamedTuple):
    step: Step
    what: str
    other: names.Named | None
    who: str
    note: str


def happenings(steps: Sequence[Step], actor: Actor) -> list[Happening]:
    known = Subjects((step.actor_id for step in steps), actor)
    named = names.nodes({parse_id(step.other) for step in steps if step.other}, actor)

    def other(step: Step) -> names.Named | None:
        found = named.get(parse_id(step.other)) if step.other else None
        return found or (_CLOSED if step.event in _RELATIONS else None)

    return [
        Happening(
            step,
            _what(step),
            other(step),
            known.who(step.actor_id, step.role, "").name,
            (step.detail or {}).get("note") or "",
        )
        for step in steps
    ]


def sources(piece: Opened[Body], actor: Actor) -> list[names.Named]:
    ids = [*map(parse_id, sources_of([piece])[piece.key.id])]
    named = names.nodes(ids, actor)
    return [named.get(one, names.Named("Something that you can't open")) for one in ids]


def people_of(pieces: Collection[Opened[Body]], actor: Actor) -> dict[UUID, str]:
    """By each piece's key, whose it is. One that names nobody is left out."""
    owners = {one.key.id: one.key.person_id for one in pieces if one.key.person_id}
    known = identities_of(TenantKeys(actor.tenant_id), set(owners.values()))
    return {key: plain(known[person]) for key, person in owners.items() if person in known}


def _what(step: Step) -> str:
    if step.event == Happened.REVIEWED:
        return _REVIEWED[step.status]
    if step.event == Happened.FEEDBACK:
        return "Found helpful" if step.detail["helpful"] else "Found unhelpful"
    said = _SAID.get(step.event) or Happened(step.event).label
    is_stopped = step.status == PieceStatus.QUARANTINED and step.event != Happened.QUARANTINED
    return f"{said}, in quarantine" if is_stopped else said


class Keep(Page):
    needs = Permission.REVIEW_CONTENT

    def post(self, request: HttpRequest, node_id: UUID) -> HttpResponse:
        node = keep(node_id, actor=self.actor)
        messages.success(request, f"The {Kind(node.kind)} is kept, and is no longer flagged.")
        return redirect(self.way_back(names.node(node.kind, node.id).url))
