"""What every tracked kind shares: making one, finding it, opening it and moving its state."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Generic, NamedTuple, TypeVar
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet

from lifecycle import clock, hooks
from lifecycle.access.actor import Actor, Permission, Role
from lifecycle.audit import log
from lifecycle.audit.events import Cause, Event
from lifecycle.catalog.kinds import noun
from lifecycle.catalog.models import READABLE, Node, Piece, State
from lifecycle.catalog.nodes import NO_SUCH_NODE, create_node, get_node, refuse_unreadable
from lifecycle.catalog.scopes import narrowing
from lifecycle.errors import Conflict, InvalidInput, NotAllowed, NotFound
from lifecycle.keystore.root import TenantKeys
from lifecycle.objects.uploads import in_conversation
from lifecycle.pieces.bodies import Body, Said
from lifecycle.pieces.opening import Opened, having, open_listed, open_node
from lifecycle.pieces.sources import Setting
from lifecycle.pieces.writing import add_piece, adding_pieces, lock_node
from lifecycle.runs.requests import get_run
from lifecycle.tenants.admission import lock_ancestors
from lifecycle.tracked.models import Tracked

LONGEST_TEXT = 100_000
Row = TypeVar("Row", bound=Tracked, covariant=True)
T = TypeVar("T", bound=Tracked)
IS_SHOWING = Exists(Piece.objects.filter(node_id=OuterRef("node_id"), hidden=False))


class Turn(NamedTuple):
    """What a writer says about where an item belongs."""

    conversation_id: UUID
    person: str | None = None
    run_id: UUID | None = None


class Item(NamedTuple, Generic[Row]):
    row: Row
    # Empty for a role that reads no content.
    pieces: list[Opened[Body]]

    @property
    def said(self) -> Opened[Said] | None:
        return next(iter(having(Said, self.pieces)), None)


@contextmanager
def in_turn(turn: Turn, actor: Actor) -> Iterator[tuple[TenantKeys, Setting]]:
    """The transaction that adds an item to a conversation. It goes with that person's turns."""
    actor.require(Permission.WRITE_CONTENT)
    if actor.person_id:
        raise NotAllowed("Only an agent or an owner can add that.")
    tenant = TenantKeys(actor.tenant_id)
    run = get_run(turn.run_id, actor=actor) if turn.run_id else None
    if get_node(turn.conversation_id, actor=actor).agent_id is None:
        raise InvalidInput("That conversation is no agent's.", param="conversation")
    with adding_pieces(tenant):
        setting = in_conversation(turn.conversation_id, turn.person, actor)
        if run and run.agent_id != setting.place.agent_id:
            raise InvalidInput("That run is another agent's.", param="run")
        yield tenant, setting


def add_item(row: T, body: Said, tenant: TenantKeys, setting: Setting, actor: Actor) -> T:
    """Store an unsaved row with its node and its words, inside `adding_pieces`."""
    row.node_id = create_node(row.kind, setting.place, person_id=setting.person_id)
    add_piece(tenant, row.kind, row.node_id, setting, body, actor)
    row.tenant_id, row.state = actor.tenant_id, next(iter(row.moves))
    row.created_at = row.changed_at = clock.now()
    row.save(force_insert=True)
    if row.state in row.settled:
        _touch(row, row.created_at, rescheduling=True)
    return row


def add_to_turn(row: T, body: Said, turn: Turn, actor: Actor) -> T:
    row.conversation_id, row.run_id = turn.conversation_id, turn.run_id
    with in_turn(turn, actor) as (tenant, setting):
        return add_item(row, body, tenant, setting, actor)


def list_items(
    model: type[T],
    state: str | None = None,
    agent: str | None = None,
    conversation_id: UUID | None = None,
    run_id: UUID | None = None,
    *,
    actor: Actor,
) -> QuerySet[T]:
    """Newest first, and none that is hidden with its conversation."""
    rows = model._default_manager.filter(IS_SHOWING, tenant_id=actor.tenant_id)
    rows = rows.filter(node__state__in=READABLE, node__erasure_id=None)
    if not actor.can(Permission.OVERSEE):
        rows = rows.filter(node__in=Node.objects.visible_to(actor).filter(kind=model.kind))
    if state and state not in model.moves:
        raise InvalidInput(f"`state` is one of {', '.join(model.moves)}.", param="state")
    for scope in narrowing(agent=agent, actor=actor):
        rows = rows.filter(node__agent_id=scope.id)
    wanted = {"state": state, "conversation_id": conversation_id, "run_id": run_id}
    rows = rows.filter(**{name: value for name, value in wanted.items() if value})
    return rows.select_related("node__agent", "node__space", *model.shown_with).order_by(
        "-created_at", "-pk"
    )


def find_item(model: type[T], node_id: UUID, *, writing: bool = False, actor: Actor) -> T:
    """Its row, without its words."""
    if row := list_items(model, actor=actor).filter(pk=node_id).first():
        return row
    node = get_node(node_id, actor=actor)
    if node.kind != model.kind:
        raise NotFound(NO_SUCH_NODE)
    return refuse_unreadable(node_id, actor=actor, writing=writing and node.erasure_id is not None)


def get_item(model: type[T], node_id: UUID, *, actor: Actor) -> Item[T]:
    row = find_item(model, node_id, actor=actor)
    if not actor.can(Permission.READ_CONTENT):
        return Item(row, [])
    return Item(row, open_node(node_id, [model.kind], actor=actor)[1])


def opened_items(rows: Sequence[T], *, actor: Actor) -> list[Item[T]]:
    if not actor.can(Permission.READ_CONTENT):
        return [Item(row, []) for row in rows]
    opened = open_listed([row.node for row in rows], actor=actor)
    return [Item(row, opened[row.pk]) for row in rows]


@contextmanager
def changing(model: type[T], node_id: UUID, actor: Actor) -> Iterator[T]:
    """A transaction in which its row, and then its node, are locked, and its place takes writes."""
    place = find_item(model, node_id, writing=True, actor=actor).node.place
    with transaction.atomic():
        if not actor.can(Permission.OVERSEE):
            lock_ancestors(place, growing=False)
        row = model._default_manager.select_for_update().filter(pk=node_id).first()
        if row is None:
            raise NotFound(NO_SUCH_NODE)
        row.node = lock_node(node_id, actor)
        yield row


def move(row: Tracked, state: str, actor: Actor, reason: str = "") -> bool:
    """Save a locked row in this state, on the record. False if it was in it already."""
    facts = moved(row, state, clock.now(), reason)
    if facts:
        cause = Cause.POLICY if actor.role == Role.SYSTEM else Cause.REQUEST
        log.record(actor, facts[0]._replace(cause=cause))
    return bool(facts)


def check_move(row: Tracked, state: str) -> None:
    if state != row.state and row.state not in row.moves[state]:
        raise Conflict(
            f"This {noun(row.kind)} is {noun(row.state)}, so it can't become {noun(state)}.",
            code="wrong_state",
        )


def moved(row: Tracked, state: str, at: datetime, reason: str = "") -> list[log.Fact]:
    """Like `move`, but it gives the fact for the caller to record."""
    check_move(row, state)
    before, node = row.state, row.node
    if before == state:
        row.save()
        return []
    row.state, row.reason, row.changed_at = state, reason, at
    row.save()
    _touch(row, at, rescheduling=before in row.settled or state in row.settled)
    fact = log.Fact(Event.STATE_SET, row.kind, row.pk, before, state)
    return [fact._replace(space_id=node.space_id, agent_id=node.agent_id)]


def _touch(row: Tracked, at: datetime, *, rescheduling: bool) -> None:
    nodes = Node.objects.filter(pk=row.pk).stored()
    state = State.ARCHIVED if row.state in row.settled else State.ACTIVE
    nodes.update(state=state, last_activity=at, revision=F("revision") + 1)
    if rescheduling:
        hooks.due_dates.reschedule(row.tenant_id, nodes, at)
