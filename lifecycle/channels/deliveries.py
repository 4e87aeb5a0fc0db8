"""Deliveries: an agent queues a message, and a connector claims it, sends it and reports back."""

from collections.abc import Collection
from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet

from lifecycle import clock, sql
from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog.models import Edge, Node, Piece, State
from lifecycle.catalog.nodes import get_node, own_place, refuse_unreadable
from lifecycle.channels.endpoints import attached, get_endpoint, identity_on
from lifecycle.channels.models import RESTORED, UNSENT, Delivery, DeliveryState, Endpoint
from lifecycle.errors import Conflict, Damaged, InvalidInput
from lifecycle.journal.pinning import notice_restore
from lifecycle.jsontext import check_text
from lifecycle.ledgers.entries import add_activity
from lifecycle.ledgers.models import Handover, Ledger, LedgerEntry, Way
from lifecycle.people.identities import reserve_person
from lifecycle.pieces.bodies import Outgoing
from lifecycle.runs.claims import LEASE_SECONDS, agent_of, lease_of
from lifecycle.runs.schedules import checked_code
from lifecycle.tenants.admission import lock_ancestors
from lifecycle.tracked.items import (
    IS_SHOWING,
    LONGEST_TEXT,
    Item,
    Turn,
    add_item,
    changing,
    get_item,
    in_turn,
    move,
)

ATTEMPTS = 8
CANCELLED, FAILED = "cancelled", "failed"
_FIRST_PAUSE, _LONGEST_PAUSE = 30, 86400
_SHARE = "SELECT 1 FROM lifecycle_node WHERE id = %s FOR SHARE"


@sql.retrying_deadlocks
def queue(
    turn: Turn, endpoint: str | UUID, message: str, to: str | None = None, *, actor: Actor
) -> UUID:
    body = Outgoing(
        message=check_text(message, "message", LONGEST_TEXT),
        to=check_text(to, "to", 200) if to else None,
    )
    with in_turn(turn, actor) as (tenant, setting):
        through = attached(get_endpoint(endpoint, actor=actor))
        if through.agent_id != setting.place.agent_id:
            raise InvalidInput("That endpoint is another agent's.", param="endpoint")
        if setting.person_id is None and body.to:  # It is then about whoever gets it.
            recipient = reserve_person(tenant, identity_on(through, body.to))
            lock_ancestors(setting.place, [recipient], growing=True)
            setting = setting._replace(person_id=recipient)
        row = Delivery(
            conversation_id=turn.conversation_id,
            run_id=turn.run_id,
            endpoint=through,
            last_attempt=ATTEMPTS,
            due_at=clock.now(),
        )
        return add_item(row, body, tenant, setting, actor).node_id


@sql.retrying_deadlocks
def claim(
    endpoint: str | None = None, lease_seconds: int = LEASE_SECONDS, *, actor: Actor
) -> Item[Delivery] | None:
    """The one that has been due longest. From here on a receipt lists it as beyond reach."""
    lease = lease_of(lease_seconds)
    live = Endpoint.objects.filter(agent_id=agent_of(actor), revoked_at=None)
    if endpoint is not None:
        live = live.filter(pk=attached(get_endpoint(endpoint, actor=actor)).id)
    due = Delivery.objects.filter(
        IS_SHOWING, endpoint__in=live, due_at__lte=clock.now(), attempts__lt=F("last_attempt")
    ).exclude(reason=RESTORED)
    notice_restore()
    while True:
        with transaction.atomic():
            lock_ancestors(own_place(actor), growing=False)
            row = due.select_for_update(skip_locked=True).order_by("due_at", "pk").first()
            if row is None:
                return None
            # Whoever hides its conversation, or itself, now waits for this claim and then finds it.
            sql.run(_SHARE, [row.conversation_id])
            row.node = Node.objects.select_for_update(no_key=True).get(pk=row.pk)
            if not Piece.objects.filter(node_id=row.pk, hidden=False).exists():
                continue
            try:
                item = get_item(Delivery, row.pk, actor=actor)
            except Damaged:  # It must not hold up the rest.
                _end(row, DeliveryState.DEAD_LETTERED, "damaged", actor)
                continue
            row.attempts, row.due_at = row.attempts + 1, clock.now() + lease
            _hand_over(row)
            move(row, DeliveryState.ATTEMPTING, actor)
            row.node = item.row.node
            return item._replace(row=row)


@sql.retrying_deadlocks
def settle(
    node_id: UUID,
    status: str,
    *,
    attempt: int | None = None,
    error: str | None = None,
    retry_after: int | None = None,
    permanent: bool = False,
    actor: Actor,
) -> Delivery:
    """A failure of an `attempt` that is no longer the latest changes nothing.

    It is taken even while the agent is paused or the conversation is in the trash: a message
    whose report was refused would be sent twice.
    """
    agent_of(actor)
    if status not in (DeliveryState.DELIVERED, FAILED):
        raise InvalidInput("`status` is delivered or failed.", param="status")
    if not 0 <= (retry_after or 0) <= _LONGEST_PAUSE:
        raise InvalidInput(
            f"`retry_after` is at most {_LONGEST_PAUSE:,} seconds.", param="retry_after"
        )
    reason = checked_code(error, "error") if error else FAILED
    get_node(node_id, actor=actor)
    with transaction.atomic():
        row = _locked(node_id) or refuse_unreadable(node_id, actor=actor)
        if not row.attempts:
            raise Conflict("Nobody has claimed it.", code="wrong_state")
        if status == DeliveryState.DELIVERED:
            _end(row, DeliveryState.DELIVERED, "", actor)
        elif row.state != DeliveryState.ATTEMPTING or attempt not in (None, row.attempts):
            pass
        elif permanent or row.attempts >= row.last_attempt:
            _end(row, DeliveryState.DEAD_LETTERED, reason, actor)
        else:
            pause = _FIRST_PAUSE * 2 ** (row.attempts - 1 - row.last_attempt + ATTEMPTS)
            row.due_at = clock.now() + timedelta(
                seconds=pause if retry_after is None else retry_after
            )
            move(row, DeliveryState.QUEUED, actor, "" if reason == RESTORED else reason)
    return row


def retry(node_id: UUID, *, actor: Actor) -> None:
    """Queue a dead letter again, with all its attempts."""
    _require_operating(actor)
    with changing(Delivery, node_id, actor) as row:
        if row.state != DeliveryState.DEAD_LETTERED:
            raise Conflict("Only a dead letter can be tried again.", code="wrong_state")
        attached(row.endpoint)
        row.last_attempt, row.due_at = row.attempts + ATTEMPTS, clock.now()
        move(row, DeliveryState.QUEUED, actor)


def cancel(node_id: UUID, *, actor: Actor) -> None:
    _require_operating(actor)
    with changing(Delivery, node_id, actor) as row:
        if row.state == DeliveryState.ATTEMPTING and row.due_at and row.due_at > clock.now():
            raise Conflict("A connector has it now, so it may be going.", code="wrong_state")
        _end(row, DeliveryState.DEAD_LETTERED, CANCELLED, actor)


def doomed(tenant_id: UUID, now: datetime) -> QuerySet[Delivery]:
    """Those that no connector will be given again."""
    endpoints = Endpoint.objects.filter(tenant_id=tenant_id)
    unsent = Delivery.objects.filter(endpoint__in=endpoints, due_at__isnull=False, state__in=UNSENT)
    spent = Q(attempts__gte=F("last_attempt"), due_at__lte=now)
    unsent = unsent.filter(spent | Q(reason=RESTORED) | Q(endpoint__revoked_at__isnull=False))
    return unsent.exclude(node__state=State.ERASED)


def dead_letter(tenant_id: UUID, node_ids: Collection[UUID]) -> None:
    for node_id in node_ids:
        with transaction.atomic():
            row = _locked(node_id)
            if row and doomed(tenant_id, clock.now()).filter(pk=node_id).exists():
                if row.reason == RESTORED:
                    _hand_over(row)
                why = "endpoint_revoked" if row.endpoint.revoked_at else row.reason or "no_report"
                _end(row, DeliveryState.DEAD_LETTERED, why, Actor.system(tenant_id))


def sealed_among(rows: Collection[Delivery]) -> set[UUID]:
    """Those that have settled, and have no ledger entry that waits to be sealed."""
    waiting = LedgerEntry.objects.filter(subject_id=OuterRef("pk"), segment=None)
    settled = Delivery.objects.filter(node_id__among=[one.pk for one in rows], due_at=None)
    return set(settled.exclude(Exists(waiting)).values_list("pk", flat=True))


def _locked(node_id: UUID) -> Delivery | None:
    rows = Delivery.objects.filter(pk=node_id).exclude(node__state=State.ERASED)
    return rows.select_for_update(no_key=True).first()


def _require_operating(actor: Actor) -> None:
    if not actor.agent_id:
        actor.require(Permission.MANAGE_AGENTS)


def _hand_over(row: Delivery) -> None:
    turn = Edge.objects.filter(node_id=row.pk).values_list("source_key_id", flat=True).first()
    handover = Handover(
        id=row.pk,
        tenant_id=row.tenant_id,
        node_id=row.conversation_id,
        turn_key_id=turn,
        way=Way.DELIVERY,
        processor=row.endpoint.channel,
        at=clock.now(),
    )
    Handover.objects.bulk_create([handover], ignore_conflicts=True)


def _end(row: Delivery, state: DeliveryState, reason: str, actor: Actor) -> None:
    if row.state != state:
        row.due_at, channel = None, row.endpoint.channel
        add_activity(
            row.node.place,
            state,
            row.pk,
            row.run_id,
            row.created_at,
            ledger=Ledger.DELIVERY,
            provider=channel,
        )
        move(row, state, actor, reason)
