"""One page of a long list. A page number that makes no sense gives the nearest page that does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Generic, TypeVar

from django.core.paginator import Paginator
from django.db.models import QuerySet

PAGE_SIZE = 25
MOST_COUNTED = 2000

Row = TypeVar("Row")


@dataclass(frozen=True)
class Sheet(Generic[Row]):
    rows: list[Row]
    number: int
    # How many rows come before these.
    skipped: int
    has_next: bool
    # None when counting would mean reading or decrypting everything.
    total: int | None = None

    @property
    def last(self) -> int:
        return self.skipped + len(self.rows)


def sheet_of(
    rows: QuerySet[Any, Row] | Sequence[Row], wanted: str | None, size: int = PAGE_SIZE
) -> Sheet[Row]:
    """A list that goes on far beyond the page has no total."""
    pages, most = Paginator(rows, size), max(MOST_COUNTED, _page_number(wanted) * size)
    if isinstance(rows, QuerySet):
        pages.count = (rows if rows.query.is_sliced else rows.order_by())[: most + 1].count()
    page = pages.get_page(wanted)
    total = None if isinstance(rows, QuerySet) and pages.count > most else pages.count
    return Sheet(list(page), page.number, (page.number - 1) * size, page.has_next(), total)


def sheet_of_stream(rows: Iterator[Row], wanted: str | None) -> Sheet[Row]:
    """Takes no more from the stream than it needs."""
    number = _page_number(wanted)
    taken = list(islice(rows, number * PAGE_SIZE + 1))
    sheet = sheet_of(taken, str(number))
    total = None if sheet.has_next else sheet.total
    return Sheet(sheet.rows, sheet.number, sheet.skipped, sheet.has_next, total)


def uncounted_sheet(rows: QuerySet[Any, Row], wanted: str | None) -> Sheet[Row]:
    """For a long history, whose count would cost more than its page."""
    number = _page_number(wanted)
    skipped = (number - 1) * PAGE_SIZE
    taken = list(rows[skipped : skipped + PAGE_SIZE + 1])
    if skipped and not taken:
        return sheet_of(rows, wanted)
    has_next = len(taken) > PAGE_SIZE
    total = None if has_next else skipped + len(taken)
    return Sheet(taken[:PAGE_SIZE], number, skipped, has_next, total)


def _page_number(wanted: str | None) -> int:
    return max(int(wanted), 1) if wanted and wanted.isdecimal() and len(wanted) < 9 else 1
