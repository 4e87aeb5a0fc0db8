"""Overwriting keys. Each function runs only inside a decision's key-store transaction."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db import connections
from django.db.models import QuerySet

from lifecycle.keystore import database
from lifecycle.keystore.cipher import WRAPPED_ZEROS
from lifecycle.keystore.keys import ZEROS, all_live_keys, live_keys
from lifecycle.keystore.models import (
    DataKey,
    FormerKek,
    Inclusion,
    IndexKey,
    KeySource,
    Stone,
    TenantKey,
    Tombstone,
)

_COLUMNS = ("subject_id", "kind", "tenant_id", "request_id", "cause", "at")


class Destruction(NamedTuple):
    """The erasure that keys are destroyed for."""

    tenant_id: UUID
    request_id: UUID
    cause: str
    at: datetime

    def of_subjects(self, kind: Stone, subject_ids: Collection[UUID]) -> None:
        """Every key of these, with a tombstone for each key and each subject."""
        if subject_ids:
            self._overwrite(live_keys(self.tenant_id, subject_ids), Stone.KEY)
            self._mark(kind, subject_ids)
        if subject_ids and KeySource.objects.exists():
            for column in ("node_id", "source_id"):
                KeySource.objects.filter(**{f"{column}__among": subject_ids}).delete()
        if subject_ids and kind is Stone.EXPORT:
            Inclusion.objects.filter(bundle_id__among=subject_ids).delete()

    def of_parts(self, key_ids: Collection[UUID]) -> None:
        """People's keys in nodes that live on."""
        if key_ids:
            keys = all_live_keys(self.tenant_id).filter(id__among=key_ids)
            node_ids = list(keys.values_list("subject_id", flat=True))
            self._overwrite(keys, Stone.PART)
            KeySource.objects.filter(node_id__among=node_ids, key_id__among=key_ids).delete()
            KeySource.objects.filter(
                source_id__among=node_ids, source_key_id__among=key_ids
            ).delete()

    def of_tenant(self) -> None:
        """Its key-encryption key, and everything that was wrapped by it."""
        DataKey.objects.filter(tenant_id=self.tenant_id).update(wrapped=ZEROS)
        for keys in (IndexKey.objects, FormerKek.objects):
            keys.filter(tenant_id=self.tenant_id).update(wrapped=WRAPPED_ZEROS)
        key = TenantKey.objects.get(pk=self.tenant_id)
        key.wrapped_kek = bytes(len(key.wrapped_kek))
        key.wrapped_fingerprint_key = bytes(len(key.wrapped_fingerprint_key))
        key.save()
        self._mark(Stone.TENANT, [self.tenant_id])

    def _overwrite(self, keys: QuerySet[DataKey], kind: Stone) -> None:
        ids, params = keys.values("id").query.get_compiler(database.KEYS).as_sql()
        marks = ", ".join(["%s"] * len(_COLUMNS[1:]))
        with connections[database.KEYS].cursor() as cursor:
            cursor.execute(
                f"INSERT INTO keystore_tombstone ({', '.join(_COLUMNS)}) "
                f"SELECT id, {marks} FROM ({ids}) AS live",
                [*self._why(kind), *params],
            )
        keys.update(wrapped=ZEROS)

    def _mark(self, kind: Stone, subject_ids: Iterable[UUID]) -> None:
        why = self._why(kind)
        database.insert(Tombstone, _COLUMNS, [(one.hex, *why) for one in subject_ids])

    def _why(self, kind: Stone) -> tuple[Any, ...]:
        at = connections[database.KEYS].ops.adapt_datetimefield_value(self.at)
        return kind.value, self.tenant_id.hex, self.request_id.hex, str(self.cause), at
