"""Counting what an import stores, and what retention will do with it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto

import msgspec

from lifecycle.importers.additions import Addition
from lifecycle.importers.dates import Dates


@dataclass
class Totals:
    # Newly stored.
    conversations: int = 0
    messages: int = 0
    people: int = 0
    # Conversations that had nothing new, or are in the trash or erased.
    skipped: int = 0
    # Conversations that were here, and gained messages or files.
    extended: int = 0
    files: int = 0
    # Messages that stay out because their author was erased.
    withheld: int = 0


class Forecast(msgspec.Struct, frozen=True):
    """What the place's labels do with a new conversation. Days count from its last message."""

    retain_days: int | None
    expire_days: int | None
    on_expiry: str
    # How many are so old that policy acts as soon as the cooling period ends, and when that is.
    overdue: int
    overdue_at: datetime | None


class _Outcome(Enum):
    SKIPPED = auto()
    EXTENDED = auto()
    NEW = auto()
    OVERDUE = auto()


class Tally:
    def __init__(self, dates: Dates) -> None:
        self.totals = Totals()
        self._dates = dates
        self._counts: Counter[_Outcome] = Counter()
        # Of each conversation that may have further parts, by 64 bits of its print.
        self._so_far: dict[int, _Outcome] = {}

    @property
    def forecast(self) -> Forecast:
        terms, overdue = self._dates.terms, self._counts[_Outcome.OVERDUE]
        days = terms["retain_days"], terms["expire_days"]
        at = self._dates.earliest if overdue else None
        return Forecast(*days, terms["on_expiry"], overdue, at)

    def add(self, additions: Iterable[Addition], new_people: int) -> None:
        totals, counts = self.totals, self._counts
        for one in additions:
            name = one.print_.int >> 64
            before = self._so_far.get(name) if one.incoming.continues else None
            outcome = self._outcome(one, before)
            counts[outcome] += 1
            counts[_Outcome.SKIPPED] += one.repeats
            if before:
                counts[before] -= 1
            if one.incoming.turns is not None:
                self._so_far[name] = outcome
            totals.messages += len(one.items)
            totals.withheld += one.withheld
        totals.people += new_people
        totals.conversations = counts[_Outcome.NEW] + counts[_Outcome.OVERDUE]
        totals.skipped, totals.extended = counts[_Outcome.SKIPPED], counts[_Outcome.EXTENDED]

    def _outcome(self, addition: Addition, before: _Outcome | None) -> _Outcome:
        if not addition:
            return before or _Outcome.SKIPPED
        if addition.creates or before is _Outcome.OVERDUE:
            dates = self._dates
            span = dates.terms["expire_days"] is not None and addition.span(dates.now)
            is_overdue = span and dates.columns(span[1])["due_at"] == dates.earliest
            return _Outcome.OVERDUE if is_overdue else _Outcome.NEW
        return before if before is _Outcome.NEW else _Outcome.EXTENDED
