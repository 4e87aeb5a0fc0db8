"""Creating nodes and finding them."""

from datetime import datetime
from typing import NoReturn
from uuid import UUID

from lifecycle import clock, hooks, sql
from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog.kinds import Kind
from lifecycle.catalog.models import Node, Participant, Place, State
from lifecycle.errors import NotAllowed, NotFound, StaleRevision
from lifecycle.ids import id_for
from lifecycle.keystore.keys import refuse_if_erased
from lifecycle.people.links import with_linked
from lifecycle.tenants.admission import lock_ancestors
from lifecycle.tenants.models import DEFAULT_SPACE, Space

NO_SUCH_NODE = "Nothing has that id."

INSERT = """
    INSERT INTO lifecycle_node (
        id, kind, tenant_id, space_id, agent_id, person_id, created_at, last_activity,
        retain_days, expire_days, on_expiry, due_at, revision, size, versions, index_due,
        state, restores_to, expired, length, sealed, head, retracted
    ) VALUES (
        %(node_id)s, %(kind)s, %(tenant_id)s, %(space_id)s, %(agent_id)s, %(person_id)s, %(at)s,
        %(at)s, %(retain_days)s, %(expire_days)s, %(on_expiry)s, %(node_due_at)s, {contents},
        'active', 'active', false, 0, 0, '', 0
    ) RETURNING tenant_id, space_id, agent_id, id, kind, revision
"""
_INSERT_EMPTY = INSERT.format(contents="0, 0, 0, false")
_AGENTS_SPACE = "SELECT space_id FROM lifecycle_agent WHERE id = %s"


def create_node(
    kind: Kind, place: Place, *, person_id: UUID | None = None, node_id: UUID | None = None
) -> UUID:
    """Add a node, inside the transaction that writes its content."""
    lock_ancestors(place, [person_id] if person_id else [], growing=True)
    node_id, now = node_id or id_for(Node), clock.now()
    own = {"node_id": node_id, "person_id": person_id, "at": now}
    sql.run(_INSERT_EMPTY, own | new_columns(kind, place, now))
    return node_id


def new_columns(kind: Kind, place: Place, now: datetime) -> dict[str, object]:
    """The parameters of INSERT that its kind and its place decide."""
    terms = hooks.due_dates.for_new(kind, place, now)
    return {"kind": kind.value, "node_due_at": terms.pop("due_at"), **place._asdict(), **terms}


def own_place(actor: Actor) -> Place:
    """Where the actor's writes go unless they say: an agent's space, or else the default one."""
    if actor.space_id:
        space_id = actor.space_id
    elif actor.agent_id:
        ((space_id,),) = sql.run(_AGENTS_SPACE, [actor.agent_id])
    else:
        space_id = Space.objects.get(tenant_id=actor.tenant_id, name=DEFAULT_SPACE).id
    return Place(actor.tenant_id, space_id, actor.agent_id)


def get_node(node_id: UUID, *, actor: Actor) -> Node:
    """The catalog row, in any state."""
    nodes = Node.objects.visible_to(actor).select_related("space", "agent")
    for node in nodes.filter(pk=node_id):
        return node
    raise NotFound(NO_SUCH_NODE)


def get_stored_node(node_id: UUID, *, actor: Actor) -> Node:
    node = get_node(node_id, actor=actor)
    if node.state == State.ERASED:
        refuse_unreadable(node_id, actor=actor)
    return node


def refuse_unreadable(node_id: UUID, *, actor: Actor, writing: bool = False) -> NoReturn:
    """Explain why a node is closed, telling no more than the actor may know."""
    node = get_node(node_id, actor=actor)
    refuse_if_erased([node_id])
    if writing and node.state != State.TRASHED:
        raise NotAllowed("This is being erased, so it takes no writes.", code="fenced")
    raise NotFound(NO_SUCH_NODE)


def check_revision(node: Node, expected: int) -> None:
    if node.revision != expected:
        raise StaleRevision(
            f"It is at revision {node.revision}, not {expected}. Read it again.",
            param="expected_revision",
        )


def require_control(node_id: UUID, *, actor: Actor) -> None:
    """A member may relabel, hide or erase only what is theirs alone, never a group chat."""
    if not actor.person_id or actor.can(Permission.OVERSEE):
        return
    theirs, node = with_linked([actor.person_id]), Node.objects.get(pk=node_id)
    if node.kind == Kind.ARTIFACT:
        if node.person_id not in theirs:
            raise NotAllowed("Only its owner or a steward can do that to an artifact.")
        return
    people = Participant.objects.filter(node_id=node_id, erased=False).exclude(person=None)
    if people.exclude(person_id__in=theirs).exists():
        raise NotAllowed("Other people took part in this, so a steward has to do that.")
