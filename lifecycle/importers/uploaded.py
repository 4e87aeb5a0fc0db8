"""Importing an export that is sent over HTTP, and that lasts no longer than its import."""

import time
from collections.abc import Generator
from contextlib import closing

from lifecycle.access.actor import Actor
from lifecycle.importers.importing import Choices, run_import
from lifecycle.importers.reports import Report
from lifecycle.importers.shape import File
from lifecycle.objects import blobs
from lifecycle.objects.passing import PassingFile

_SECONDS_BETWEEN = 0.25


class Upload(PassingFile):
    def write(self, data: bytes) -> None:
        if self.size + len(data) > blobs.MAX_OBJECT_BYTES:
            raise blobs.too_large()
        super().write(data)


def import_upload(
    upload: Upload, name: str, choices: Choices, *, actor: Actor
) -> Generator[Report, None, None]:
    """Like `run_import`, with no more reports than anyone can follow. It closes the upload."""
    source, next_at = File(name, upload.size, upload.open), 0.0
    with closing(upload), closing(run_import(source, choices, actor=actor)) as reports:
        for report in reports:
            if not report.finished and time.monotonic() >= next_at:
                yield report
                next_at = time.monotonic() + _SECONDS_BETWEEN
    yield report
