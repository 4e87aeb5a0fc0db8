"""Figures that take a pass over a whole tenant. A large one's screens show the worker's last.

Nothing is decided by a stored figure: one is given only inside `showing_stored`.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from typing import Any, Generic, TypeVar, get_type_hints
from uuid import UUID

import msgspec

from lifecycle import clock
from lifecycle.catalog.models import Node, Tally
from lifecycle.journal.decisions import between_decisions
from lifecycle.tenants.directory import live_tenants

# A tenant with no more nodes than this is counted for each screen.
QUICK_TO_COUNT = 20_000
FRESH = timedelta(minutes=5)
# Past this no worker seems to be counting, so screens do it themselves.
USABLE = timedelta(hours=1)

Value = TypeVar("Value")
_shown: ContextVar[Tally | None] = ContextVar("shown_tally", default=None)


class Tallied(Generic[Value]):
    """Decorates a function of a tenant's id, whose result has no content."""

    def __init__(self, count: Callable[[UUID], Value]) -> None:
        self.count, self.name = count, count.__name__
        self._type = get_type_hints(count)["return"]

    def __call__(self, tenant_id: UUID) -> Value:
        return self.count(tenant_id) if (stored := self.stored(tenant_id)) is None else stored

    def stored(self, tenant_id: UUID) -> Value | None:
        tally = _shown.get()
        if tally is None or tally.tenant_id != tenant_id:
            return None
        try:
            value: Value = msgspec.convert(tally.figures.get(self.name), self._type)
        except msgspec.ValidationError:  # Another version of Vak counted.
            return None
        return value


@contextmanager
def showing_stored(tenant_id: UUID) -> Iterator[Tally | None]:
    tally = Tally.objects.filter(tenant_id=tenant_id, at__gt=clock.now() - USABLE).first()
    token = _shown.set(tally)
    try:
        yield tally
    finally:
        _shown.reset(token)


def is_due(tenant_id: UUID) -> bool:
    if Tally.objects.filter(tenant_id=tenant_id, at__gt=clock.now() - FRESH).exists():
        return False
    return Node.objects.filter(tenant_id=tenant_id).keyed()[QUICK_TO_COUNT:].exists()


def store(tenant_id: UUID, each: Iterable[Tallied[Any]]) -> None:
    at, figures = clock.now(), {one.name: msgspec.to_builtins(one.count(tenant_id)) for one in each}
    with between_decisions(tenant_id):  # No row may be written after a tenant's end.
        if live_tenants().filter(pk=tenant_id).exists():
            Tally(tenant_id=tenant_id, at=at, figures=figures).save()
