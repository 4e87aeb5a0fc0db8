"""Looking subjects up by keyed fingerprint."""

from collections.abc import Collection, Mapping
from uuid import UUID

from lifecycle.ids import new_id
from lifecycle.keystore import database
from lifecycle.keystore.keys import erased_among
from lifecycle.keystore.models import Fingerprint, FormerFingerprint


def look_up(prints: Collection[UUID]) -> dict[UUID, UUID]:
    """Map each known fingerprint to the id of its subject."""
    if not prints:
        return {}
    marks = ",".join(["%s"] * len(prints))
    rows = database.query(
        f"SELECT id, subject_id FROM keystore_fingerprint WHERE id IN ({marks})",
        [one.hex for one in prints],
    )
    return {database.as_uuid(one): database.as_uuid(subject) for one, subject in rows}


def claim(tenant_id: UUID, prints: Collection[UUID]) -> dict[UUID, UUID]:
    """Like `look_up`, but an unknown fingerprint gets a new subject id, for good."""
    return point(tenant_id, {one: new_id() for one in prints})


def claim_living(tenant_id: UUID, prints: Collection[UUID]) -> dict[UUID, UUID]:
    """Like `claim`, but one whose subject was erased gets a new subject."""
    with database.writing(tenant_id):
        known = look_up(prints)
        erased = erased_among(known.values())
        former = {one: subject for one, subject in known.items() if subject in erased}
        FormerFingerprint.objects.bulk_create(
            FormerFingerprint(fingerprint=one, subject_id=subject, tenant_id=tenant_id)
            for one, subject in former.items()
        )
        if former:
            Fingerprint.objects.filter(id__among=former).delete()
        return claim(tenant_id, prints)


def repoint(tenant_id: UUID, print_: UUID, subject_id: UUID) -> None:
    """Give a fingerprint this subject, in place of any that it has."""
    with database.writing(tenant_id):
        Fingerprint.objects.filter(pk=print_).delete()
        point(tenant_id, {print_: subject_id})


def ever_named(prints: Collection[UUID]) -> list[tuple[UUID, UUID]]:
    """Each fingerprint with every subject that it has named, erased ones first."""
    former = FormerFingerprint.objects.filter(fingerprint__among=prints)
    return [*former.values_list("fingerprint", "subject_id"), *look_up(prints).items()]


def point(tenant_id: UUID, subjects: Mapping[UUID, UUID]) -> dict[UUID, UUID]:
    """Give each unknown fingerprint its subject. A known one keeps the subject that it has."""
    with database.writing(tenant_id):
        known = look_up(subjects)
        new = {one: subject for one, subject in subjects.items() if one not in known}
        database.insert(
            Fingerprint,
            ("id", "tenant_id", "subject_id"),
            [(one.hex, tenant_id.hex, subject.hex) for one, subject in new.items()],
        )
    return known | new
