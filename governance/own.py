"""What Vak keeps about a member or a guest, as they may see it, and clearing it all away."""

from collections import defaultdict
from typing import NamedTuple

from django.db.models import Count, Q, Sum

from governance.retention.rules import Policy, class_of_kind, describe, resolve
from governance.retention.tree import groups_of, load_tree
from lifecycle.access.actor import Actor
from lifecycle.catalog.kinds import CONTENT, KINDS, Kind
from lifecycle.catalog.models import Node, NodeQuerySet
from lifecycle.catalog.scopes import Scope, ScopeKind
from lifecycle.catalog.states import trash
from lifecycle.errors import Gone, NotAllowed

TRASHABLE = (Kind.CONVERSATION, Kind.FILE, Kind.ARTIFACT)


class Kept(NamedTuple):
    kind: str
    data_class: str
    # With those that are trashed, forgotten or hidden, since they are still stored.
    number: int
    # Encrypted. A group chat counts whole.
    bytes: int
    # Each rule that applies to any of them, in words.
    retention: list[str]


class Cleared(NamedTuple):
    trashed: int
    # Group chats, and what can't be changed now.
    left: int


def person_of(actor: Actor) -> Scope:
    if actor.person_id is None:
        raise NotAllowed("Only a member has data of their own here.")
    return Scope(ScopeKind.PERSON, actor.person_id)


def ever_own(*, actor: Actor) -> NodeQuerySet:
    """In any state, without what others have only shared with them."""
    theirs = Q(person_id__among=person_of(actor).ids()) | ~Q(kind=Kind.ARTIFACT)
    return Node.objects.visible_to(actor).filter(theirs)


def own_nodes(*, actor: Actor) -> NodeQuerySet:
    return ever_own(actor=actor).stored()


def what_is_kept(*, actor: Actor) -> list[Kept]:
    nodes, tree = own_nodes(actor=actor), load_tree(actor.tenant_id)
    policies: dict[str, set[Policy]] = defaultdict(set)
    for group in groups_of(actor.tenant_id, nodes):
        policies[group.kind].add(
            resolve(tree.chain(group.place, group.own), class_of_kind(group.kind))
        )
    totals = {
        kind: rest for kind, *rest in nodes.values_list("kind").annotate(Count("id"), Sum("size"))
    }
    return [
        Kept(
            kind,
            KINDS[kind].data_class,
            totals[kind][0],
            int(totals[kind][1]),
            sorted({*map(describe, policies[kind])}),
        )
        for kind in CONTENT
        if kind in totals
    ]


def trashable(*, actor: Actor) -> NodeQuerySet:
    return own_nodes(actor=actor).intact().filter(kind__in=TRASHABLE)


def trash_all(*, actor: Actor) -> Cleared:
    """What came only from a conversation is hidden with it, and comes back with it."""
    trashed = left = 0
    for kind in TRASHABLE:
        for node_id in list(
            trashable(actor=actor).readable().filter(kind=kind).values_list("id", flat=True)
        ):
            try:
                trash(node_id, actor=actor)
                trashed += 1
            except (NotAllowed, Gone):
                left += 1
    return Cleared(trashed, left)
