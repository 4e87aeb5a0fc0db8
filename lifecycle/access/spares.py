"""The key store's spare of each login's secrets. Unlike a journal entry, it can be destroyed."""

from uuid import UUID

from django.db.models import QuerySet

from lifecycle.access.models import Login
from lifecycle.ids import new_id
from lifecycle.keystore import database
from lifecycle.keystore.models import LoginSecret, SecretKind

# A login belongs to no one tenant.
_NO_TENANT = UUID(int=0)


def keep(login_id: UUID, kind: SecretKind, sealed: bytes) -> UUID:
    """It replaces the login's earlier one."""
    with database.writing(_NO_TENANT):
        _overwrite(_live().filter(login_id=login_id, kind=kind))
        made = LoginSecret.objects.create(id=new_id(), login_id=login_id, kind=kind, sealed=sealed)
    database.scrub()
    return made.id


def find(**which: object) -> bytes | None:
    row = _live().filter(**which).first()
    return bytes(row.sealed) if row else None


def destroy(login_id: UUID, kind: SecretKind) -> None:
    _destroy(_live().filter(login_id=login_id, kind=kind))


def destroy_those_of_nobody() -> None:
    """A login is committed before its first spare, so one that isn't found has ended."""
    holders = set(_live().values_list("login_id", flat=True))
    known = Login.objects.filter(id__among=holders).values_list("id", flat=True)
    _destroy(_live().filter(login_id__among=holders.difference(known)))


def _live() -> QuerySet[LoginSecret]:
    return LoginSecret.objects.filter(is_live=True)


def _destroy(rows: QuerySet[LoginSecret]) -> None:
    if rows.exists():
        with database.writing(_NO_TENANT):
            _overwrite(rows)
        database.scrub()


def _overwrite(rows: QuerySet[LoginSecret]) -> None:
    for spare_id, sealed in list(rows.values_list("id", "sealed")):
        LoginSecret.objects.filter(pk=spare_id).update(sealed=bytes(len(sealed)), is_live=False)
