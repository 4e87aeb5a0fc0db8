"""The review queue: conversations whose label leaves their end to a steward."""

from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import QuerySet, Value
from django.db.models.functions import Greatest

from governance.coverage import held
from governance.models import Review, Verdict
from governance.retention.changes import Attach, LabelAttached, entry_for
from governance.retention.due import due_nodes
from governance.retention.rules import MAX_DAYS
from governance.retention.schedule import Terms
from governance.retention.tree import Attached, load_tree
from lifecycle import clock
from lifecycle.access.actor import Actor, Permission
from lifecycle.audit.events import Event
from lifecycle.catalog.models import Node, NodeQuerySet, OnExpiry
from lifecycle.catalog.nodes import get_stored_node
from lifecycle.catalog.scopes import Scope, ScopeKind
from lifecycle.catalog.states import facts_about
from lifecycle.errors import Conflict, InvalidInput
from lifecycle.ids import new_id
from lifecycle.journal.decisions import decide
from lifecycle.journal.entries import Applying, Entry
from lifecycle.keystore.notes import open_note, seal_note


class Reviewed(Entry, tag="node.reviewed"):
    review_id: UUID
    node_id: UUID
    verdict: Verdict
    sealed_reason: bytes
    extended_until: datetime | None = None
    relabelled: LabelAttached | None = None

    def apply(self, to: Applying) -> None:
        _, made = Review.objects.get_or_create(
            id=self.review_id,
            defaults={
                "tenant_id": to.tenant_id,
                "subject_id": self.node_id,
                "verdict": self.verdict,
                "sealed_reason": self.sealed_reason,
                "extended_until": self.extended_until,
                "created_at": to.at,
                "created_by": to.trace.actor_id,
            },
        )
        node = Node.objects.filter(pk=self.node_id).stored()
        if not made:
            return
        to.audit(*facts_about(node, Event.REVIEWED, cause_id=self.review_id))
        if self.extended_until:
            until = Value(self.extended_until)
            node.update(extended_until=until, due_at=Greatest("due_at", until))
        if self.relabelled:
            self.relabelled.apply(to)


def waiting(tenant_id: UUID) -> NodeQuerySet:
    """A hold keeps a conversation out of the queue, and a new message takes it out."""
    due = due_nodes(tenant_id, OnExpiry.REVIEW, clock.now())
    return due.exclude(held(tenant_id, due)) if due.exists() else due


def review_queue(*, actor: Actor) -> NodeQuerySet:
    """Those that have waited longest first."""
    actor.require(Permission.OVERSEE)
    queue = waiting(actor.tenant_id).with_status().select_related("space", "agent")
    return queue.order_by("due_at", "id")


def list_reviews(*, actor: Actor) -> QuerySet[Review]:
    actor.require(Permission.OVERSEE)
    return Review.objects.filter(tenant_id=actor.tenant_id).order_by("-created_at", "-id")


def reason_for(review: Review, *, actor: Actor) -> str | None:
    if not actor.can(Permission.MANAGE_RETENTION):
        return None
    return open_note(review.tenant_id, review.id, "reason", review.sealed_reason)


def extend(node_id: UUID, days: int, reason: str, *, actor: Actor) -> Review:
    """Keep it for so many days from now. It then comes back to the queue."""
    if not 1 <= days <= MAX_DAYS:
        raise InvalidInput(f"An extension is from 1 to {MAX_DAYS:,} days.", param="days")

    def check() -> Reviewed:
        entry = verdict_on(node_id, Verdict.EXTEND, reason, actor=actor)
        entry.extended_until = clock.now() + timedelta(days)
        return entry

    return Review.objects.get(pk=decide(actor, check).review_id)


def relabel(
    node_id: UUID,
    label_id: UUID,
    reason: str,
    *,
    breaks: bool = False,
    confirm_digest: str | None = None,
    actor: Actor,
) -> Review:
    """Give it a label of its own. The digest is needed if that shortens anything."""
    change = Attach(Scope(ScopeKind.CONVERSATION, node_id), label_id, breaks)

    def check() -> Reviewed:
        entry = verdict_on(node_id, Verdict.RELABEL, reason, actor=actor)
        attached = entry_for(change, confirm_digest, actor=actor)
        assert isinstance(attached, LabelAttached)
        _refuse_if_still_waiting(Node.objects.get(pk=node_id), Attached(label_id, breaks))
        entry.relabelled = attached
        return entry

    return Review.objects.get(pk=decide(actor, check).review_id)


def verdict_on(node_id: UUID, verdict: Verdict, reason: str, *, actor: Actor) -> Reviewed:
    """Check a verdict, inside the decision that records it."""
    actor.require(Permission.MANAGE_RETENTION)
    get_stored_node(node_id, actor=actor)
    if not waiting(actor.tenant_id).filter(pk=node_id).exists():
        raise Conflict("This conversation isn't waiting for review.", code="not_in_review")
    review_id = new_id()
    sealed = seal_note(actor.tenant_id, review_id, "reason", reason)
    return Reviewed(review_id, node_id, verdict, sealed)


def _refuse_if_still_waiting(node: Node, own: Attached) -> None:
    terms = Terms.of(load_tree(node.tenant_id).chain(node.place, own), node.kind, node.state)
    ended = terms.expire_days and node.last_activity + timedelta(terms.expire_days) <= clock.now()
    if ended and terms.on_expiry is OnExpiry.REVIEW:
        raise Conflict(
            "With that label it would still wait for review. Break inheritance too, or choose a "
            "label that retains it longer.",
            code="still_in_review",
        )
