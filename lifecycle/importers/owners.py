"""Keeping one account's conversation with the person that it was first imported for.

A later export may name its owner in another way or not at all, and their erasure must reach it all.
"""

from collections import defaultdict
from collections.abc import Collection
from uuid import UUID

from lifecycle.catalog.models import Participant
from lifecycle.keystore import fingerprints
from lifecycle.keystore.root import TenantKeys
from lifecycle.people.identities import identities_of


def sole_people(tenant: TenantKeys, prints: Collection[UUID]) -> dict[UUID, str]:
    """By its print, the identity of each stored conversation that is one person's alone."""
    known = fingerprints.look_up(prints)
    if not known:
        return {}
    people: dict[UUID, list[UUID | None]] = defaultdict(list)
    parts = Participant.objects.filter(node_id__among=known.values())
    for node_id, person_id in parts.values_list("node_id", "person_id"):
        people[node_id].append(person_id)
    sole = {node_id: own[0] for node_id, own in people.items() if len(own) == 1 and own[0]}
    names = identities_of(tenant, set(sole.values()))
    return {
        one: names[sole[node_id]] for one, node_id in known.items() if sole.get(node_id) in names
    }
