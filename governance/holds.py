"""Placing, releasing and listing holds."""

from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet, Value
from django.db.models.functions import Greatest

from governance.coverage import covering
from governance.models import Hold
from governance.retention import end_of_cooling, in_trash
from lifecycle.access.actor import Actor, Permission
from lifecycle.audit.events import Event
from lifecycle.audit.log import Fact
from lifecycle.catalog.scopes import Scope
from lifecycle.errors import Conflict, NotFound
from lifecycle.hooks import wake_worker
from lifecycle.ids import new_id
from lifecycle.journal.decisions import decide
from lifecycle.journal.entries import Applying, Entry
from lifecycle.keystore.keys import refuse_if_erased
from lifecycle.keystore.notes import open_note, seal_note


class HoldPlaced(Entry, tag="hold.placed"):
    hold_id: UUID
    scope: Scope
    sealed_reason: bytes

    def apply(self, to: Applying) -> None:
        _, made = Hold.objects.get_or_create(
            id=self.hold_id,
            defaults={
                "tenant_id": to.tenant_id,
                "scope_kind": self.scope.kind,
                "scope_id": self.scope.id,
                "sealed_reason": self.sealed_reason,
                "created_at": to.at,
                "created_by": to.trace.actor_id,
            },
        )
        if made:
            to.audit(Fact(Event.HOLD_PLACED, *self.scope, cause_id=self.hold_id))


class HoldReleased(Entry, tag="hold.released"):
    hold_id: UUID
    scope: Scope
    sealed_reason: bytes
    # The trash that it covered and that would otherwise fall due before cooling ends.
    freed_ids: list[UUID]
    cooling_ends: datetime

    def apply(self, to: Applying) -> None:
        if Hold.objects.filter(pk=self.hold_id, released_at=None).update(
            released_at=to.at,
            released_by=to.trace.actor_id,
            sealed_release_reason=self.sealed_reason,
        ):
            freed = in_trash(to.tenant_id).filter(pk__in=self.freed_ids)
            freed.update(due_at=Greatest("due_at", Value(self.cooling_ends)))
            to.audit(Fact(Event.HOLD_RELEASED, *self.scope, cause_id=self.hold_id))


def place_hold(scope: Scope, reason: str, *, actor: Actor) -> Hold:
    """It takes effect on commit: no batch of an erasure starts after that."""
    actor.require(Permission.MANAGE_HOLDS)
    hold_id = new_id()

    def check() -> HoldPlaced:
        refuse_if_erased([scope.id])
        wake_worker(actor.tenant_id)  # So that a request that it stops is unfenced soon.
        return HoldPlaced(hold_id, scope, seal_note(actor.tenant_id, hold_id, "placed", reason))

    decide(actor, check)
    return get_hold(hold_id, actor=actor)


def release_hold(hold_id: UUID, reason: str, *, actor: Actor) -> Hold:
    """Lift a hold. What it covered may expire once the cooling period ends."""
    actor.require(Permission.MANAGE_HOLDS)

    def check() -> HoldReleased:
        hold = get_hold(hold_id, actor=actor)
        if hold.released_at:
            raise Conflict("That hold was already released.", code="already_released")
        sealed = seal_note(actor.tenant_id, hold_id, "released", reason)
        cooling_ends = end_of_cooling(actor.tenant_id)
        soon = in_trash(actor.tenant_id).filter(due_at__lt=cooling_ends)
        covered = covering(actor.tenant_id, list(soon.values_list("id", flat=True)))
        freed_ids = [node_id for node_id, holds in covered.items() if hold_id in holds]
        return HoldReleased(hold_id, hold.scope, sealed, freed_ids, cooling_ends)

    decide(actor, check)
    return get_hold(hold_id, actor=actor)


def list_holds(*, actor: Actor) -> QuerySet[Hold]:
    actor.require(Permission.OVERSEE)
    return Hold.objects.filter(tenant_id=actor.tenant_id).order_by("-created_at", "-id")


def get_hold(hold_id: UUID, *, actor: Actor) -> Hold:
    if hold := list_holds(actor=actor).filter(pk=hold_id).first():
        return hold
    raise NotFound("No hold has that id.")


def reasons_for(hold: Hold, *, actor: Actor) -> tuple[str | None, str | None]:
    """Why it was placed, and why released. Those are content, so only its managers see them."""
    if not actor.can(Permission.MANAGE_HOLDS):
        return None, None
    released = hold.sealed_release_reason
    return (
        open_note(hold.tenant_id, hold.id, "placed", bytes(hold.sealed_reason)),
        open_note(hold.tenant_id, hold.id, "released", bytes(released)) if released else None,
    )
