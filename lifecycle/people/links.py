"""Linking identities. Each keeps its own id and keys, so a mistaken link can be undone."""

from collections.abc import Collection
from uuid import UUID

from lifecycle import sql
from lifecycle.people.models import Link

_LINKED = """
    SELECT person_id, main_id FROM lifecycle_link WHERE main_id = ANY(
        %(ids)s::uuid[]
        || ARRAY(SELECT main_id FROM lifecycle_link WHERE person_id = ANY(%(ids)s::uuid[]))
    )
"""


def main_id(person_id: UUID) -> UUID:
    """The id that stands for everyone who is linked with this one."""
    link = Link.objects.filter(person_id=person_id).first()
    return link.main_id if link else person_id


def with_linked(person_ids: Collection[UUID]) -> set[UUID]:
    return set(person_ids).union(*sql.run(_LINKED, {"ids": list(person_ids)}))


def linked_groups(person_ids: Collection[UUID]) -> dict[UUID, set[UUID]]:
    """What `with_linked` gives for each of these alone."""
    groups: dict[UUID, set[UUID]] = {}
    for person_id, main in sql.run(_LINKED, {"ids": list(person_ids)}) if person_ids else ():
        groups[person_id] = groups.setdefault(main, {main})
        groups[main].add(person_id)
    return {one: groups.get(one) or {one} for one in person_ids}
