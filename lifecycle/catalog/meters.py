"""Counting stored bytes against quotas, in the statement that stores them."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import IntegrityError

from lifecycle import sql
from lifecycle.catalog.models import Place
from lifecycle.errors import NotAllowed
from lifecycle.tenants.models import WITHIN_QUOTA

# Rows are locked in one order, so that writers under several quotas can't deadlock. A write that
# would pass a hard quota breaks the table's constraint, which undoes its whole statement.
CHARGE = """
    UPDATE lifecycle_quota SET used = used + {size}, growing = {refusing}
    WHERE id = ANY(ARRAY(
        SELECT id FROM lifecycle_quota WHERE data_class = 'stored' AND scope_id = ANY({scopes})
        ORDER BY id FOR NO KEY UPDATE
    ))
    RETURNING 1
"""
_CHARGE = CHARGE.format(size="%(size)s", scopes="%(scopes)s::uuid[]", refusing="%(refusing)s")
_FULL = """
    SELECT 1 FROM lifecycle_quota
    WHERE data_class = 'stored' AND scope_id = ANY(%s::uuid[]) AND used + %s > hard
"""


def charge(place: Place, size: int, *, refusing: bool = True) -> None:
    """Add bytes to the place's quotas, or give some back. Call it after locking the nodes."""
    with refusing_over_quota():
        sql.run(_CHARGE, {"size": size, "scopes": [*filter(None, place)], "refusing": refusing})


def check_room(place: Place, size: int) -> None:
    """Refuse early what `charge` would, before a key or a person is made for it."""
    if sql.run(_FULL, [[*filter(None, place)], max(size, 1)]):
        raise _over_quota()


@contextmanager
def refusing_over_quota() -> Iterator[None]:
    try:
        yield
    except IntegrityError as error:
        if WITHIN_QUOTA in str(error):
            raise _over_quota() from None
        raise


def _over_quota() -> NotAllowed:
    return NotAllowed(
        "This would pass a hard storage quota of its agent, space or tenant. An operator can "
        "raise the quota, or erasing can make room.",
        code="quota_exceeded",
    )
