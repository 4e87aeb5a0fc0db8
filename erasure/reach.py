"""What an erasure takes: whole conversations, people's turns in shared ones, and identities."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from operator import attrgetter
from typing import NamedTuple
from uuid import UUID

from django.db.models import Sum

from lifecycle import sql
from lifecycle.access.models import Membership
from lifecycle.catalog.filters import Filter, matching_ids
from lifecycle.catalog.lineage import derived_from
from lifecycle.catalog.models import Kind, Node
from lifecycle.catalog.scopes import Scope, ScopeKind, node_keys
from lifecycle.keystore.keys import all_live_keys, erased_among, live_keys
from lifecycle.lookups import Ids
from lifecycle.people.models import Person
from lifecycle.phrases import counted, listed

Counts = dict[str, int]

_NOUNS = (
    ("identities", ("identity", "identities")),
    ("sign_ins", ("sign-in",)),
    ("exports", ("export bundle",)),
)
# For each node: the messages and bytes under some of its keys.
_PART_SIZES = """
    SELECT node_id, sum(messages)::int8, coalesce(sum(size), 0)::int8 FROM (
        SELECT node_id, key_id, length(body) AS size,
            CASE WHEN offsets = '' THEN stop - start ELSE length(offsets) END AS messages
        FROM lifecycle_segment
        UNION ALL SELECT node_id, key_id, length(body), 0 FROM lifecycle_details
    ) stored
    WHERE node_id = ANY(%s::uuid[]) AND key_id IN (SELECT unnest(%s::uuid[]))
    GROUP BY node_id
"""


class Target(NamedTuple):
    """What someone asks to erase."""

    what: Scope | Filter
    # For a person: take shared conversations whole, with the other people's turns.
    whole_conversations: bool = False
    # Leave out what a hold or a minimum keep covers, and keep the scope itself.
    skip_kept: bool = False

    @property
    def scope(self) -> Scope | None:
        return self.what if isinstance(self.what, Scope) else None


class Reach:
    def __init__(
        self,
        node_ids: Iterable[UUID] = (),
        shared_ids: Iterable[UUID] = (),
        part_key_ids: Iterable[UUID] = (),
    ) -> None:
        self.node_ids = Ids.of(node_ids)
        # Conversations that live on, and the keys in them that go.
        self.shared_ids, self.part_key_ids = Ids.of(shared_ids), Ids.of(part_key_ids)
        self.touched = self.node_ids.plus(self.shared_ids)


def in_order(ids: Iterable[UUID]) -> list[UUID]:
    return sorted(ids, key=attrgetter("int"))


def pack(ids: Iterable[UUID]) -> bytes:
    return b"".join([one.bytes for one in ids])


def unpack(packed: bytes) -> set[UUID]:
    return {UUID(bytes=packed[at : at + 16]) for at in range(0, len(packed), 16)}


def candidates(what: Scope | Filter, tenant_id: UUID) -> set[UUID]:
    return matching_ids(what, tenant_id) if isinstance(what, Filter) else what.node_ids(tenant_id)


def still_stored(tenant_id: UUID, node_ids: Collection[UUID]) -> set[UUID]:
    rows = Node.objects.filter(id__among=node_ids).stored().values_list("id", flat=True)
    keys = node_keys(tenant_id).filter(subject_id__among=node_ids)
    return {*rows, *keys.values_list("subject_id", flat=True)}


def divide(target: Target, tenant_id: UUID, node_ids: set[UUID]) -> Reach:
    """Say which of these go whole, with what was derived from them, and which lose only a part."""
    parts: dict[UUID, list[UUID]] = {}
    if target.scope and target.scope.kind is ScopeKind.PERSON and not target.whole_conversations:
        theirs, own, shared = target.scope.ids(), defaultdict(list), set()
        keys = node_keys(tenant_id).filter(subject_id__among=node_ids)
        for node_id, key_id, person_id in keys.values_list("subject_id", "id", "person_id"):
            if person_id in theirs:
                own[node_id].append(key_id)
            else:
                shared.add(node_id)
        parts = {node_id: own[node_id] for node_id in shared if node_id in own}
        node_ids = node_ids - shared
    derived = derived_from(tenant_id, node_ids)
    return Reach(
        in_order([*node_ids, *(derived and derived - erased_among(derived))]),
        in_order(parts),
        [key_id for key_ids in parts.values() for key_id in key_ids],
    )


def part_sizes(reach: Reach) -> list[tuple[UUID, int, int]]:
    return (
        sql.run(_PART_SIZES, [[*reach.shared_ids], [*reach.part_key_ids]])
        if reach.shared_ids
        else []
    )


def count(
    tenant_id: UUID,
    reach: Reach,
    export_ids: Collection[UUID] = (),
    person_ids: Collection[UUID] = (),
) -> Counts:
    """Conversations, messages, bytes and keys, and any other figure that isn't zero."""
    subjects, parts = reach.node_ids.plus(export_ids), part_sizes(reach)
    totals = Node.objects.filter(id__among=subjects).aggregate(Sum("length"), Sum("size"))
    members = Membership.objects.filter(person_id__among=person_ids)
    others = {
        "shared_conversations": len(reach.shared_ids),
        "exports": len(export_ids),
        "identities": len(person_ids),
        "sign_ins": members.count() if person_ids else 0,
    }
    return {
        "conversations": len(reach.node_ids),
        "messages": int(totals["length__sum"] or 0) + sum(part[1] for part in parts),
        "bytes": int(totals["size__sum"] or 0) + sum(part[2] for part in parts),
        "keys": live_keys(tenant_id, subjects.plus(person_ids)).count() + len(reach.part_key_ids),
        **{name: number for name, number in others.items() if number},
    }


def count_tenant(tenant_id: UUID, reach: Reach) -> Counts:
    """A tenant's end takes every key, identity, bundle and sign-in too."""
    own = {"tenant_id": tenant_id}
    bundles = Node.objects.filter(kind=Kind.EXPORT, **own).stored().values_list("id", flat=True)
    return count(tenant_id, reach, list(bundles)) | {
        "keys": all_live_keys(tenant_id).count(),
        "identities": Person.objects.filter(erased_at=None, **own).count(),
        "sign_ins": Membership.objects.filter(**own).count(),
    }


def in_words(counts: Counts) -> str:
    """For example "1 conversation with 32 messages, plus 2 export bundles"."""
    said, messages = (
        counted(counts.get("conversations", 0), "conversation"),
        counts.get("messages", 0),
    )
    if shared := counts.get("shared_conversations"):
        said += f" and their turns in {counted(shared, 'shared conversation')}"
    said += (
        f" ({counted(messages, 'message')})" if shared else f" with {counted(messages, 'message')}"
    )
    others = listed([counted(counts[name], *noun) for name, noun in _NOUNS if counts.get(name)])
    if others and not (counts.get("conversations") or shared):
        return others
    return f"{said}, plus {others}" if others else said
