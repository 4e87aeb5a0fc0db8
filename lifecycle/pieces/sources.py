"""Working out whose a new piece is, where it goes, and which keys it is derived from."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from lifecycle import sql
from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog import meters
from lifecycle.catalog.kinds import NO_SOURCE, Kind, noun
from lifecycle.catalog.models import Edge, Node, Participant, Piece, Place
from lifecycle.catalog.nodes import NO_SUCH_NODE, own_place, refuse_unreadable
from lifecycle.conversations.speakers import join, named_person
from lifecycle.errors import InvalidInput, NotAllowed, NotFound
from lifecycle.keystore.keys import Source, erased_among
from lifecycle.keystore.root import TenantKeys
from lifecycle.people.identities import find_person
from lifecycle.people.links import with_linked
from lifecycle.tenants.admission import lock_ancestors
from lifecycle.tenants.directory import find
from lifecycle.tenants.models import Agent, Space

MAX_SOURCES = 100

# The lock is the fence: whoever hides a source waits for this write, and then finds it.
_LOCK = """
    SELECT id, kind, space_id, agent_id FROM lifecycle_node
    WHERE tenant_id = %s AND id = ANY(%s::uuid[])
        AND state IN ('active', 'archived') AND erasure_id IS NULL
    ORDER BY id FOR SHARE
"""
_SHARE = "SELECT 1 FROM lifecycle_node WHERE id = ANY(%s::uuid[]) ORDER BY id FOR SHARE"
_SHARE_PIECES = """
    SELECT 1 FROM lifecycle_piece WHERE key_id = ANY(%s::uuid[]) ORDER BY key_id FOR SHARE
"""
# A thread's copy starts with keys for later turns. One that has none yet is no source.
_PARTS = """
    SELECT node_id, key_id, person_id, erasure_id IS NULL AND due_at IS NULL
    FROM lifecycle_participant p WHERE node_id = ANY(%s::uuid[]) AND (
        coalesce(
            (SELECT bool_or(key_id = p.key_id) FROM lifecycle_edge WHERE node_id = p.node_id), true
        ) OR (SELECT true FROM lifecycle_segment
            WHERE node_id = p.node_id AND key_id = p.key_id LIMIT 1)
    )
"""


class Cited(NamedTuple):
    node_id: UUID
    # In a conversation, only this identity's turns. Otherwise, everyone's.
    person: str | None = None


class Origin(NamedTuple):
    """What a writer says about a new node."""

    person: str | None = None
    derived_from: Sequence[Cited] = ()
    # An agent's token always writes as that agent.
    agent: str | None = None
    space: str | None = None


class Setting(NamedTuple):
    place: Place
    person_id: UUID | None
    sources: list[Source]


def settle(tenant: TenantKeys, origin: Origin, *, personal: bool, actor: Actor) -> Setting:
    """Call it inside the write's transaction. It locks the place, the person and the sources.

    What is `personal` and names nobody is about the one person that its sources name, if so.
    """
    actor.require(Permission.WRITE_CONTENT)
    place = place_for(origin, actor)
    is_named = origin.person is not None and not actor.person_id
    known = find_person(tenant, origin.person or "") if is_named else None
    people = [known] if known and not erased_among([known]) else []
    # These two come first, so that a refused write makes no person.
    if not lock_ancestors(place, people, growing=True):
        known = None
        meters.check_room(place, 1)
    nodes = _locked(origin.derived_from, actor)
    person_id = known or named_person(tenant, origin.person, actor)
    keys = _keys_of(tenant, origin.derived_from, nodes, person_id)
    if person_id is None and personal and (people := [*filter(None, keys.values())]):
        person_id = people[0] if with_linked(people[:1]).issuperset(people) else None
    if person_id and not known:
        lock_ancestors(place, [person_id], growing=True)
    return Setting(place, person_id, list(keys))


def place_for(origin: Origin, actor: Actor) -> Place:
    tenant_id = actor.tenant_id
    if actor.agent_id or not (origin.agent or origin.space or origin.derived_from):
        place = own_place(actor)
        named = origin.agent or origin.space
        if named and _named(origin, place.tenant_id) not in (place, place._replace(agent_id=None)):
            raise NotAllowed("An agent's token reaches only that agent's data.")
        return place
    if origin.agent or origin.space:
        actor.require(Permission.OVERSEE)
        return _named(origin, tenant_id)
    first = Node.objects.visible_to(actor).content().filter(pk=origin.derived_from[0].node_id)
    for node in first:
        return node.place
    raise NotFound(NO_SUCH_NODE, param="derived_from")


def cited_sources(
    tenant: TenantKeys, cited: Sequence[Cited], person_id: UUID | None, actor: Actor
) -> list[Source]:
    return list(_keys_of(tenant, cited, _locked(cited, actor), person_id))


def inherited_sources(node_id: UUID, key_id: UUID) -> list[Source]:
    """The sources of a piece that is open, for one that is made from it. They are locked."""
    edges = Edge.objects.filter(node_id=node_id, key_id=key_id)
    sources = [Source(*one) for one in edges.values_list("source_id", "source_key_id")]
    if not sources:
        return []
    node_ids = [one.node_id for one in sources]
    sql.run(_SHARE, [node_ids])
    sql.run(_SHARE_PIECES, [[one.key_id for one in sources]])
    nodes = Node.objects.filter(id__among=node_ids).stored()
    parts = Participant.objects.filter(node__in=nodes, erased=False)
    stored = set(parts.values_list("key_id", flat=True))
    # Hidden ones count too, since they may yet come back.
    living = [one for one in sources if one.key_id in stored]
    if not living or not Piece.objects.filter(pk=key_id, hidden=False).exists():
        raise _closed()
    return living


def _named(origin: Origin, tenant_id: UUID) -> Place:
    space = find(Space.objects.filter(tenant_id=tenant_id), origin.space) if origin.space else None
    if not origin.agent:
        return Place(tenant_id, space.id if space else None, None)
    agent = find(Agent.objects.filter(tenant_id=tenant_id), origin.agent)
    if space and space.id != agent.space_id:
        raise InvalidInput("That agent is in another space.", param="space")
    return Place(tenant_id, agent.space_id, agent.id)


def _locked(cited: Sequence[Cited], actor: Actor) -> dict[UUID, tuple[str, Place]]:
    if len(cited) > MAX_SOURCES:
        raise InvalidInput(f"There may be at most {MAX_SOURCES} sources.", param="derived_from")
    ids = {one.node_id for one in cited}
    rows = sql.run(_LOCK, [actor.tenant_id, list(ids)]) if ids else []
    found = {one: (kind, Place(actor.tenant_id, *rest)) for one, kind, *rest in rows}
    for node_id in ids - _visible(found, actor):
        refuse_unreadable(node_id, actor=actor, writing=True)
    for kind in {kind for kind, _ in found.values()}.intersection(NO_SOURCE):
        raise InvalidInput(f"That {noun(kind)} can't be a source.", param="derived_from")
    return found


def _visible(nodes: dict[UUID, tuple[str, Place]], actor: Actor) -> set[UUID]:
    if actor.agent_id or not nodes:
        return {one for one, (_, place) in nodes.items() if place.agent_id == actor.agent_id}
    return set(Node.objects.visible_to(actor).filter(id__among=nodes).values_list("id", flat=True))


def _keys_of(
    tenant: TenantKeys,
    cited: Sequence[Cited],
    nodes: dict[UUID, tuple[str, Place]],
    person_id: UUID | None,
) -> dict[Source, UUID | None]:
    """Each source key, and whose it is."""
    keys: dict[Source, UUID | None] = {}
    parts = sql.run(_PARTS, [list(nodes)]) if nodes else []
    for node_id, identity in sorted(cited, key=lambda one: one.node_id):
        kind, place = nodes[node_id]
        own = [(key_id, who) for one, key_id, who, is_open in parts if one == node_id and is_open]
        if kind != Kind.CONVERSATION:
            own = _showing(node_id)
        elif identity is not None:
            theirs = with_linked([*filter(None, [find_person(tenant, identity)])])
            if not (own := [part for part in own if part[1] in theirs]):
                raise InvalidInput("That person has no turn there.", param="derived_from")
        elif not any(part[0] == node_id for part in parts):  # Nothing was said in it yet.
            own = [(join(tenant, place, node_id, person_id).id, person_id)]
        if not own:
            raise _closed()
        keys |= {Source(node_id, key_id): who for key_id, who in own}
    return keys


def _showing(node_id: UUID) -> list[tuple[UUID, UUID | None]]:
    """Its newest version. The lock makes whoever hides that find the new piece too."""
    pieces = Piece.objects.filter(node_id=node_id).showing().exclude(role="comment")
    newest = pieces.order_by("-number").select_for_update(no_key=True)
    return list(newest.values_list("key_id", "person_id")[:1])


def _closed() -> NotAllowed:
    return NotAllowed("A source is hidden, being erased or no longer current.", code="fenced")
