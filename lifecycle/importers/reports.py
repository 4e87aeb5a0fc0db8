"""How far an import is and what came of it, as every surface gives it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from uuid import UUID

from lifecycle.catalog.models import OnExpiry
from lifecycle.importers.shape import Note, Problem
from lifecycle.importers.totals import Forecast, Totals
from lifecycle.phrases import counted

# A report lists this many problems, and as many notes.
MOST_LISTED = 1000
_ACTIONS: dict[str, str] = {
    OnExpiry.ERASE: "erases",
    OnExpiry.ARCHIVE: "archives",
    OnExpiry.REVIEW: "asks for a review of",
}


@dataclass
class Report:
    dry_run: bool
    totals: Totals
    retention: Forecast
    # Of its kept record. A dry run has none.
    id: UUID | None = None
    # Bytes.
    read: int = 0
    size: int = 0
    finished: bool = False
    failed: int = 0
    problems: list[Problem] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    def take(self, remark: Problem | Note) -> None:
        # A file's name needn't be Unicode, and a report must be.
        remark = remark._replace(file=_text(remark.file), message=_text(remark.message))
        if isinstance(remark, Note):
            self.notes += [remark][: MOST_LISTED - len(self.notes)]
        else:
            self.failed += 1
            self.problems += [remark][: MOST_LISTED - len(self.problems)]

    def sentences(self) -> Iterator[str]:
        yield from self.totals.sentences(self.failed, dry_run=self.dry_run)
        if self.totals.conversations and (self.dry_run or self.retention.overdue):
            yield from _retention(self.retention)


def remark_in_words(remark: Problem | Note) -> str:
    line = f", line {remark.line}" if isinstance(remark, Problem) and remark.line else ""
    return f"{remark.file}{line}: {remark.message}"


def _text(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _retention(forecast: Forecast) -> Iterator[str]:
    if forecast.retain_days:
        days = counted(forecast.retain_days, "day")
        yield f"Each conversation must be kept for {days} after its last message."
    if forecast.expire_days is None:
        yield "No label ends these conversations."
        return
    action, days = _ACTIONS[forecast.on_expiry], counted(forecast.expire_days, "day")
    yield f"Retention {action} each conversation {days} after its last message."
    if forecast.overdue_at:
        yield (
            f"So it {action} {counted(forecast.overdue, 'conversation')} when the cooling period "
            f"ends, on {forecast.overdue_at:%Y-%m-%d}, unless a hold or another label comes first."
        )
