"""The transitions that people ask for: archive, trash and their reverses."""

from collections.abc import Iterable
from uuid import UUID

from lifecycle import hooks
from lifecycle.access.actor import Actor, Permission
from lifecycle.audit.events import Cause, Event
from lifecycle.audit.log import Fact
from lifecycle.catalog.hiding import refresh_hiding
from lifecycle.catalog.kinds import DOCUMENTS, Kind, noun
from lifecycle.catalog.models import Node, State, Status
from lifecycle.catalog.nodes import (
    NO_SUCH_NODE,
    get_node,
    get_stored_node,
    refuse_unreadable,
    require_control,
)
from lifecycle.errors import Conflict, NotAllowed, NotFound
from lifecycle.journal.decisions import decide
from lifecycle.journal.entries import Applying, Entry
from lifecycle.tenants.admission import lock_ancestors

# Each event: the states that it moves a node from, and those in which it has nothing to do.
_TRANSITIONS = {
    Event.ARCHIVED: ({State.ACTIVE}, {State.ARCHIVED}),
    Event.UNARCHIVED: ({State.ARCHIVED}, {State.ACTIVE}),
    Event.TRASHED: ({State.ACTIVE, State.ARCHIVED}, {State.TRASHED}),
    Event.RESTORED: ({State.TRASHED}, {State.ACTIVE, State.ARCHIVED}),
}
# A document is forgotten instead, and a checkpoint pruned.
_MOVABLE = dict.fromkeys(
    (Event.TRASHED, Event.RESTORED), (Kind.CONVERSATION, Kind.FILE, Kind.ARTIFACT)
)


class NodeMoved(Entry, tag="node.moved"):
    node_id: UUID
    event: Event
    state: State

    def apply(self, to: Applying) -> None:
        nodes = Node.objects.filter(pk=self.node_id).stored().exclude(state=self.state)
        node = nodes.select_for_update(no_key=True).first()
        if node is None:
            return
        to.audit(*facts_about([node], self.event, to_state=self.state))
        in_trash = self.state is State.TRASHED
        nodes.update(
            state=self.state,
            restores_to=node.state if in_trash else State.ACTIVE,
            trashed_at=to.at if in_trash else None,
            erasure_id=None,
            expired=False,
            revision=node.revision + 1,
        )
        hooks.due_dates.reschedule(to.tenant_id, Node.objects.filter(pk=self.node_id), to.at)
        refresh_hiding([self.node_id])


def facts_about(
    nodes: Iterable[Node],
    event: Event,
    *,
    to_state: str = "",
    cause: str = Cause.REQUEST,
    cause_id: UUID | None = None,
) -> list[Fact]:
    """One audit fact for each node, as it was before the event."""
    return [
        Fact(event, n.kind, n.id, n.state, to_state, cause, cause_id, n.space_id, n.agent_id)
        for n in nodes
    ]


def archive(node_id: UUID, *, actor: Actor) -> Node:
    """Leave it out of the default list. It stays readable and searchable."""
    return _move(node_id, Event.ARCHIVED, State.ARCHIVED, actor)


def unarchive(node_id: UUID, *, actor: Actor) -> Node:
    return _move(node_id, Event.UNARCHIVED, State.ACTIVE, actor)


def trash(node_id: UUID, *, actor: Actor) -> Node:
    """Hide it from every read. Policy erases it when its trash window ends."""
    return _move(node_id, Event.TRASHED, State.TRASHED, actor)


def trash_readable(node_id: UUID, *, actor: Actor) -> Node:
    """Like `trash`, for a caller to whom what is already hidden doesn't exist."""
    actor.require(Permission.ORGANISE)
    if not get_node(node_id, actor=actor).is_readable:
        refuse_unreadable(node_id, actor=actor, writing=True)
    return trash(node_id, actor=actor)


def restore(node_id: UUID, *, actor: Actor) -> Node:
    """Take it out of the trash. This works until the moment that policy destroys its keys."""
    return _move(node_id, Event.RESTORED, None, actor)


def _move(node_id: UUID, event: Event, state: State | None, actor: Actor) -> Node:
    actor.require(Permission.ORGANISE)

    def check() -> NodeMoved | None:
        node = get_stored_node(node_id, actor=actor)
        if node.kind not in _MOVABLE.get(event, (Kind.CONVERSATION,)):
            if node.kind == Kind.EXPORT or node.status == Status.FORGOTTEN:
                raise NotFound(NO_SUCH_NODE)
            hint = " Forget it instead." * (node.kind in DOCUMENTS)
            raise Conflict(
                f"That can't be done to this {noun(node.kind)}.{hint}", code="wrong_kind"
            )
        require_control(node_id, actor=actor)
        if node.erasure_id and not node.expired:
            raise NotAllowed("This is being erased. Cancel that request first.", code="fenced")
        movable, settled = _TRANSITIONS[event]
        if node.state in settled:
            return None
        if node.state not in movable:
            raise Conflict("This is in the trash. Restore it first.", code="trashed")
        if not actor.can(Permission.OVERSEE):
            lock_ancestors(node.place, growing=False)
        return NodeMoved(node_id, event, state or State(node.restores_to))

    decide(actor, check)
    return get_node(node_id, actor=actor)
