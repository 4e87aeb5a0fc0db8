"""Keeping the progress and the outcome of each import, and stopping one."""

import time
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import asdict
from datetime import timedelta
from itertools import chain
from typing import Any
from uuid import UUID

from django.db import Error
from django.db.models import QuerySet

from lifecycle import clock
from lifecycle.access.actor import Actor, Permission
from lifecycle.errors import Conflict, NotFound, VakError
from lifecycle.ids import new_id
from lifecycle.importers.models import ImportRun
from lifecycle.importers.reports import Report
from lifecycle.importers.totals import Totals
from lifecycle.runs.models import RunStatus

KEPT_FOR = timedelta(days=90)
_SECONDS_BETWEEN = 1.0


def list_imports(*, actor: Actor) -> QuerySet[ImportRun]:
    actor.require(Permission.IMPORT)
    return ImportRun.objects.filter(tenant_id=actor.tenant_id).order_by("-created_at", "-id")


def get_import(import_id: UUID, *, actor: Actor) -> ImportRun:
    if run := list_imports(actor=actor).filter(pk=import_id).first():
        return run
    raise NotFound("No import has that id.")


def stop_import(import_id: UUID, *, actor: Actor) -> ImportRun:
    """It ends after the batch that it is at. What it has stored stays."""
    running = list_imports(actor=actor).filter(pk=import_id, state=RunStatus.RUNNING)
    running.update(state=RunStatus.CANCELLED)
    return get_import(import_id, actor=actor)


def in_words(run: ImportRun) -> str:
    counts = dict(run.counts)
    failed = counts.pop("failed")
    return " ".join(Totals(**counts).sentences(failed, dry_run=False))


def recorded(reports: Generator[Report, None, None], actor: Actor) -> Generator[Report, None, None]:
    """What is refused as a whole leaves no record."""
    with closing(reports):
        report, now, next_at = next(reports), clock.now(), 0.0
        report.id = ImportRun.objects.create(
            id=new_id(),
            tenant_id=actor.tenant_id,
            requested_by=actor.id,
            requested_via=actor.via,
            created_at=now,
            expire_date=now + KEPT_FOR,
            **_progress(report),
        ).id
        row = ImportRun.objects.filter(pk=report.id)
        end = {"state": RunStatus.CANCELLED.value}
        try:
            for _ in chain([report], reports):
                if report.finished:
                    break
                if time.monotonic() >= next_at:
                    if not row.filter(state=RunStatus.RUNNING).update(**_progress(report)):
                        raise _Stopped("The import was stopped.", code="stopped")
                    next_at = time.monotonic() + _SECONDS_BETWEEN
                yield report
            end["state"] = RunStatus.COMPLETED.value
        except Exception as error:
            if not isinstance(error, _Stopped):
                code = error.code if isinstance(error, VakError) else "internal"
                end = {"state": RunStatus.FAILED.value, "error": code}
            raise
        finally:
            with suppress(Error):  # The database itself may be what failed.
                row.update(**_progress(report), **end)
    yield report


class _Stopped(Conflict):
    pass


def _progress(report: Report) -> dict[str, Any]:
    counts = asdict(report.totals) | {"failed": report.failed}
    return {
        "counts": counts,
        "bytes_read": report.read,
        "bytes": report.size,
        "updated_at": clock.now(),
    }
