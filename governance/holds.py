"""Placing, releasing, listing and searching under holds."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import QuerySet, Value
from django.db.models.functions import Greatest

from governance.coverage import covered_by, covering
from governance.models import QUERY, Hold, HoldKind, HoldMatch
from governance.query_holds import open_filter
from governance.retention.settings import end_of_cooling
from lifecycle import clock
from lifecycle.access.actor import Actor, Permission
from lifecycle.audit import log
from lifecycle.audit.events import Cause, Event
from lifecycle.catalog.filters import Filter
from lifecycle.catalog.kinds import KEYLESS
from lifecycle.catalog.models import Node, NodeQuerySet, Participant, Piece
from lifecycle.catalog.nodes import NO_SUCH_NODE
from lifecycle.catalog.scopes import Scope, ScopeKind, keyless_nodes, scope_of
from lifecycle.errors import Conflict, InvalidInput, NotAllowed, NotFound
from lifecycle.hooks import copy_keys, wake_worker
from lifecycle.ids import id_for
from lifecycle.journal.decisions import decide
from lifecycle.journal.entries import Applying, Entry
from lifecycle.jsontext import check_text
from lifecycle.keystore import fingerprints
from lifecycle.keystore.keys import refuse_if_erased
from lifecycle.keystore.notes import Notes, Sealed, check_reason, seal_note, seal_value
from lifecycle.keystore.root import TenantKeys
from lifecycle.search.query import Hit, hits, parse_terms
from lifecycle.tenants.models import Tenant

LONGEST_MATTER = 200
# What meets one of these goes on meeting it, so nothing can leave a hold.
FILTER_FIELDS = ("person", "agent", "space", "since", "until", "words")
RETAINED = "Retained by your organisation's policy."


class HoldText(NamedTuple):
    """A hold's words. They are content, so they are all None for a role that manages no holds."""

    matter: str | None = None
    reason: str | None = None
    release_reason: str | None = None
    filter: Filter | None = None


class HoldPlaced(Entry, tag="hold.placed"):
    hold_id: UUID
    # For a query hold, the tenant.
    scope: Scope
    sealed_reason: bytes
    hold_kind: HoldKind = HoldKind.LEGAL
    sealed_filter: bytes | None = None
    matter_id: UUID | None = None
    sealed_matter: bytes | None = None

    def apply(self, to: Applying) -> None:
        _, made = Hold.objects.get_or_create(
            id=self.hold_id,
            defaults={
                "tenant_id": to.tenant_id,
                "kind": self.hold_kind,
                "scope_kind": QUERY if self.sealed_filter else self.scope.kind,
                "scope_id": self.scope.id,
                "sealed_filter": self.sealed_filter,
                "matter_id": self.matter_id,
                "sealed_matter": self.sealed_matter,
                "sealed_reason": self.sealed_reason,
                "created_at": to.at,
                "created_by": to.trace.actor_id,
            },
        )
        if made:
            to.audit(log.Fact(Event.HOLD_PLACED, *self.scope, cause_id=self.hold_id))


class HoldReleased(Entry, tag="hold.released"):
    hold_id: UUID
    scope: Scope
    sealed_reason: bytes
    # What it covered that would otherwise fall due before cooling ends.
    freed_ids: list[UUID]
    cooling_ends: datetime

    def apply(self, to: Applying) -> None:
        if Hold.objects.filter(pk=self.hold_id, released_at=None).update(
            released_at=to.at,
            released_by=to.trace.actor_id,
            sealed_release_reason=self.sealed_reason,
        ):
            freed = Node.objects.filter(id__among=self.freed_ids, due_at__isnull=False)
            freed.update(due_at=Greatest("due_at", Value(self.cooling_ends)))
            for parts in (Piece.objects, Participant.objects):
                due = parts.filter(node_id__among=self.freed_ids, due_at__isnull=False)
                due.update(due_at=Greatest("due_at", Value(self.cooling_ends)))
            HoldMatch.objects.filter(hold_id=self.hold_id).delete()
            to.audit(log.Fact(Event.HOLD_RELEASED, *self.scope, cause_id=self.hold_id))


def place_hold(
    target: Scope | Filter,
    reason: str,
    *,
    kind: HoldKind = HoldKind.LEGAL,
    matter: str | None = None,
    actor: Actor,
) -> Hold:
    """It takes effect on commit: no batch of an erasure starts after that."""
    _require_a_named_manager(actor)
    tenant_id, hold_id, reason = actor.tenant_id, id_for(Hold), check_reason(reason)
    matter = None if matter is None else check_text(matter, "matter", LONGEST_MATTER)
    chosen = target if isinstance(target, Filter) else None
    scope = target if isinstance(target, Scope) else Scope(ScopeKind.TENANT, tenant_id)
    if chosen is not None and not set() < set(chosen.as_json()) <= set(FILTER_FIELDS):
        raise InvalidInput(
            f"A hold's filter takes one or more of {', '.join(FILTER_FIELDS)}. A conversation "
            "could stop meeting any other field, and so leave the hold.",
            param="filter",
        )

    def check() -> HoldPlaced:
        refuse_if_erased([scope.id])
        wake_worker(tenant_id)  # So that a request that it stops is unfenced soon.
        return HoldPlaced(
            hold_id,
            _whole(scope, actor) if scope.kind.value in KEYLESS else scope,
            seal_note(tenant_id, hold_id, "placed", reason),
            kind,
            seal_value(tenant_id, hold_id, "filter", chosen) if chosen else None,
            _matter_id(tenant_id, matter) if matter else None,
            seal_note(tenant_id, hold_id, "matter", matter) if matter else None,
        )

    decide(actor, check)
    copy_keys(actor)
    return get_hold(hold_id, actor=actor)


def release_hold(hold_id: UUID, reason: str, *, actor: Actor) -> Hold:
    """Lift a hold. What it covered may expire once the cooling period ends."""
    _require_a_named_manager(actor)

    def check() -> HoldReleased:
        hold = get_standing_hold(hold_id, actor=actor)
        sealed = seal_note(actor.tenant_id, hold_id, "released", reason)
        cooling_ends = end_of_cooling(actor.tenant_id, clock.now())
        soon = {"tenant_id": actor.tenant_id, "due_at__lt": cooling_ends}
        node_ids = Node.objects.filter(**soon).values_list("id", flat=True)
        with_pieces = Piece.objects.filter(**soon).values_list("node_id", flat=True)
        copies = Participant.objects.filter(**soon).values_list("node_id", flat=True)
        covered = covering(actor.tenant_id, {*node_ids, *with_pieces, *copies})
        freed_ids = [node_id for node_id, holds in covered.items() if hold_id in holds]
        scope = hold.scope or Scope(ScopeKind.TENANT, actor.tenant_id)
        wake_worker(actor.tenant_id)  # So that stewards hear of the requests that it had blocked.
        return HoldReleased(hold_id, scope, sealed, freed_ids, cooling_ends)

    decide(actor, check)
    return get_hold(hold_id, actor=actor)


def list_holds(*, matter: str | None = None, actor: Actor) -> QuerySet[Hold]:
    actor.require(Permission.OVERSEE)
    holds = Hold.objects.filter(tenant_id=actor.tenant_id).order_by("-created_at", "-id")
    if matter is None:
        return holds
    actor.require(Permission.MANAGE_HOLDS)
    print_ = _matter_print(actor.tenant_id, check_text(matter, "matter", LONGEST_MATTER))
    return holds.filter(matter_id__among=fingerprints.look_up([print_]).values())


def get_hold(hold_id: UUID, *, actor: Actor) -> Hold:
    if hold := list_holds(actor=actor).filter(pk=hold_id).first():
        return hold
    raise NotFound("No hold has that id.")


def get_standing_hold(hold_id: UUID, *, actor: Actor) -> Hold:
    actor.require(Permission.MANAGE_HOLDS)
    hold = get_hold(hold_id, actor=actor)
    if hold.released_at:
        raise Conflict("That hold was already released.", code="already_released")
    return hold


def text_of(hold: Hold, *, actor: Actor) -> HoldText:
    return texts_of([hold], actor=actor)[0]


def texts_of(holds: Sequence[Hold], *, actor: Actor) -> list[HoldText]:
    if not actor.can(Permission.MANAGE_HOLDS):
        return [HoldText() for _ in holds]
    notes = Notes(actor.tenant_id, (hold.id for hold in holds))

    def text(hold: Hold, field: str, sealed: Sealed | None) -> str | None:
        return notes.text(hold.id, field, sealed) if sealed else None

    return [
        HoldText(
            text(hold, "matter", hold.sealed_matter),
            text(hold, "placed", hold.sealed_reason),
            text(hold, "released", hold.sealed_release_reason),
            open_filter(notes, hold.id, hold.sealed_filter),
        )
        for hold in holds
    ]


def search_under(
    hold_id: UUID, text: str, *, within: NodeQuerySet | None = None, actor: Actor
) -> Iterator[Hit]:
    """Search what a hold covers: the trash, retracted items and earlier metadata too."""
    nodes, terms = covered_by(get_standing_hold(hold_id, actor=actor)), parse_terms(text)
    fact = log.Fact(Event.SEARCHED, "hold", hold_id, cause=Cause.HOLD, cause_id=hold_id)
    log.record(actor, fact)
    nodes = nodes if within is None else nodes & within
    return hits(actor.tenant_id, nodes, terms, hidden_too=True)


def may_know_of_holds(actor: Actor) -> bool:
    """Members are told that a hold keeps their data only if the tenant has chosen that."""
    if actor.can(Permission.OVERSEE):
        return True
    told = Tenant.objects.filter(pk=actor.tenant_id, disclose_holds=True)
    return actor.person_id is not None and told.exists()


def _whole(scope: Scope, actor: Actor) -> Scope:
    """A part's hold goes on its conversation, where it stands even if a restore drops the part."""
    if node := keyless_nodes(actor=actor).filter(pk=scope.id).first():
        return scope_of(node.part_of or node)
    raise NotFound(NO_SUCH_NODE)


def _require_a_named_manager(actor: Actor) -> None:
    actor.require(Permission.MANAGE_HOLDS)
    if actor.login_id is None:
        raise NotAllowed("A hold is placed or released by a named user. Add one first.")


def _matter_id(tenant_id: UUID, matter: str) -> UUID:
    print_ = _matter_print(tenant_id, matter)
    return fingerprints.claim(tenant_id, [print_])[print_]


def _matter_print(tenant_id: UUID, matter: str) -> UUID:
    return TenantKeys(tenant_id).fingerprint(
        b"matter", " ".join(matter.casefold().split()).encode()
    )
