"""An import's report, as the API and the CLI give it."""

from dataclasses import asdict

import msgspec

from lifecycle.importers.reports import Report
from lifecycle.importers.totals import Forecast


class Problem(msgspec.Struct):
    file: str
    # 0 if it is the whole file's.
    line: int
    message: str


class Note(msgspec.Struct):
    file: str
    message: str


class Import(msgspec.Struct):
    conversations: int
    messages: int
    people: int
    skipped: int
    extended: int
    files: int
    withheld: int
    memories: int
    documents: int
    artifacts: int
    executions: int
    commitments: int
    inbox_entries: int
    failed: int
    problems: list[Problem]
    notes: list[Note]
    retention: Forecast
    dry_run: bool
    finished: bool
    bytes_read: int
    bytes: int

    @classmethod
    def of(cls, report: Report) -> "Import":
        return cls(
            **asdict(report.totals),
            failed=report.failed,
            problems=[Problem(*one) for one in report.problems],
            notes=[Note(*one) for one in report.notes],
            retention=report.retention,
            dry_run=report.dry_run,
            finished=report.finished,
            bytes_read=report.read,
            bytes=report.size,
        )
