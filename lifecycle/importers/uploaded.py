"""Importing an export that is sent over HTTP, and that lasts no longer than its import.

Its key is only in this process's memory, so the import runs here too, and never in the worker.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Generator
from contextlib import closing

from django.db import connections

from lifecycle.access.actor import Actor
from lifecycle.errors import VakError
from lifecycle.importers.importing import Choices, run_import
from lifecycle.importers.reports import Report
from lifecycle.importers.shape import File
from lifecycle.objects import blobs
from lifecycle.objects.passing import PassingFile

_SECONDS_BETWEEN = 0.25

logger = logging.getLogger(__name__)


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


def finish_in_background(reports: Generator[Report, None, None]) -> None:
    """Go on with an import that has begun. Its record says how it ends."""

    def finish() -> None:
        try:
            deque(reports, maxlen=0)
        except Exception as error:
            if not isinstance(error, VakError):
                logger.exception("An import failed")
        finally:
            connections.close_all()

    threading.Thread(target=finish, name="import", daemon=True).start()


def outliving(reports: Generator[Report, None, None]) -> Generator[Report, None, None]:
    """The same reports. If whoever follows them leaves, the import goes on."""
    for report in reports:
        try:
            yield report
        except GeneratorExit:
            finish_in_background(reports)
            raise
