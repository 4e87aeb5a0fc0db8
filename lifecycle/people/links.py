"""Linking identities. Each keeps its own id and keys, so a mistaken link can be undone."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import Q

from lifecycle.people.models import Link


def main_id(person_id: UUID) -> UUID:
    """The id that stands for everyone who is linked with this one."""
    link = Link.objects.filter(person_id=person_id).first()
    return link.main_id if link else person_id


def with_linked(person_ids: Collection[UUID]) -> set[UUID]:
    mains = Link.objects.filter(person_id__among=person_ids).values("main_id")
    links = Link.objects.filter(Q(main_id__in=mains) | Q(main_id__among=person_ids))
    return set(person_ids).union(*links.values_list("person_id", "main_id"))
