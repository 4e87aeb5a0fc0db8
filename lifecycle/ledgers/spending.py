"""Totals of the cost ledger. Currencies are never added together."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from django.db import models
from django.db.models import Count, Exists, F, OuterRef, QuerySet, Sum
from django.db.models.functions import TruncDate

from lifecycle import clock, sql
from lifecycle.access.actor import Actor
from lifecycle.errors import InvalidInput
from lifecycle.ledgers.entries import list_entries
from lifecycle.ledgers.models import Ledger, LedgerEntry
from lifecycle.ledgers.segments import start_of_day
from lifecycle.runs.models import Run
from lifecycle.tenants.directory import find_space

DAYS, MOST_DAYS = 30, 3660
MOST_GROUPS = 1000


class By(models.TextChoices):
    DAY = "day"
    AGENT = "agent"
    MODEL = "model"
    RUN = "run"


class Spent(NamedTuple):
    # A day in UTC, an agent's id, a model's name or a run's id.
    of: Any
    currency: str
    calls: int
    input_tokens: int
    output_tokens: int
    cost_micros: int


_KEYS: dict[By, Any] = {
    By.DAY: TruncDate("at", tzinfo=UTC),
    By.AGENT: F("agent_id"),
    By.MODEL: F("model"),
    By.RUN: F("run_id"),
}
# A span can name any run, so only the agent's own counts.
_IN_OWN_RUN = Exists(Run.objects.filter(pk=OuterRef("run_id"), agent_id=OuterRef("agent_id")))
# Most runs have none, and this is far cheaper to ask than the totals.
_WITH_COSTS = """
    SELECT id FROM unnest(%s::uuid[]) AS run(id)
    WHERE EXISTS (SELECT FROM lifecycle_ledgerentry WHERE run_id = run.id AND ledger = 'cost')
"""


def spending(
    by: str = By.AGENT,
    days: int = DAYS,
    agent: str | None = None,
    *,
    space: str | None = None,
    limit: int = MOST_GROUPS,
    actor: Actor,
) -> list[Spent]:
    """Over today and the days before it. Days come in order, and the rest dearest first."""
    if not 1 <= days <= MOST_DAYS:
        raise InvalidInput(f"`days` is from 1 to {MOST_DAYS:,}.", param="days")
    entries = list_entries(Ledger.COST, agent, since=start_of_period(days), actor=actor)
    if space:
        entries = entries.filter(space_id=find_space(space, actor=actor).id)
    return _totals(entries, By(by), None if by == By.DAY else limit)


def start_of_period(days: int) -> datetime:
    return start_of_day(clock.now()) - timedelta(days - 1)


def with_spending(runs: Iterable[Run]) -> list[Run]:
    """Give each its `spent`."""
    by_id = {run.id: run for run in runs}
    for run in by_id.values():
        run.spent = []
    if begun := [one for (one,) in sql.run(_WITH_COSTS, [list(by_id)])]:
        for one in _totals(
            LedgerEntry.objects.filter(ledger=Ledger.COST, run_id__among=begun), By.RUN
        ):
            by_id[one.of].spent.append(one)
    return list(by_id.values())


def _totals(entries: QuerySet[LedgerEntry], by: By, limit: int | None = None) -> list[Spent]:
    entries = entries.filter(_IN_OWN_RUN, run_id__isnull=False) if by is By.RUN else entries
    rows = (
        entries.prefetch_related(None)
        .annotate(of=_KEYS[by])
        .values_list("of", "currency")
        .annotate(
            calls=Count("*"),
            sent=Sum("input_tokens"),
            got=Sum("output_tokens"),
            cost=Sum("cost_micros"),
        )
        .order_by(*(() if by is By.DAY else ("-cost", "-sent")), "of", "currency")
    )
    return [Spent(of, currency, *map(int, numbers)) for of, currency, *numbers in rows[:limit]]
