"""Backups, drills, restores and pushes that the console or the API asks the worker for."""

import logging
from collections.abc import Callable
from datetime import timedelta
from typing import Any
from uuid import UUID

import msgspec
from django.db.models import QuerySet

from erasure.backups import restoring, syncing
from erasure.backups.creating import create_backup, get_backup
from erasure.backups.destinations import find_destination
from erasure.backups.progress import followed_by
from lifecycle import clock, sql
from lifecycle.access.actor import Actor, Permission
from lifecycle.access.install import require_for_install
from lifecycle.errors import Conflict, NotFound, VakError
from lifecycle.ids import new_id
from lifecycle.keystore.models import DestinationKind, Job, JobKind
from lifecycle.phrases import counted, size
from lifecycle.runs.models import UNSETTLED, RunStatus
from reconciler.drills import run_drill

KEPT_FOR = timedelta(days=30)
# Each is given a job's id, to hand to the worker.
starters: list[Callable[[UUID], None]] = []

logger = logging.getLogger(__name__)


def list_jobs(*, actor: Actor) -> QuerySet[Job]:
    require_for_install(actor, Permission.OVERSEE)
    return Job.objects.order_by("-created_at", "-id")


def get_job(job_id: UUID, *, actor: Actor) -> Job:
    if job := list_jobs(actor=actor).filter(pk=job_id).first():
        return job
    raise NotFound("No job has that id.")


def start_job(kind: JobKind, subject_id: UUID, *, actor: Actor, **arguments: Any) -> Job:
    """Its subject is a destination, or a backup to drill or restore. Asking twice starts one."""
    is_restore = kind is JobKind.RESTORE
    require_for_install(actor, Permission.MANAGE_TENANT if is_restore else Permission.OPERATE)
    if is_restore:
        manifest = restoring.choose(subject_id, None, actor=actor).manifest
        restoring.confirmed(manifest, arguments["confirm_digest"])
    elif kind is JobKind.DRILL:
        get_backup(subject_id, actor=actor)
    else:
        find_destination(_kind_of_place(kind), subject_id, actor=actor)
    if same := Job.objects.filter(kind=kind, subject_id=subject_id, status__in=UNSETTLED).first():
        return same
    job = Job.objects.create(
        id=new_id(),
        kind=kind,
        subject_id=subject_id,
        actor=msgspec.json.encode(actor).decode(),
        arguments=arguments,
        status=RunStatus.QUEUED,
        created_at=clock.now(),
    )
    for start in starters:
        start(job.id)
    return job


def carry_out(job_id: UUID) -> None:
    row = Job.objects.filter(pk=job_id)
    if sql.is_locked(sql.Lock.RUN, job_id):
        return
    with sql.locked(sql.Lock.RUN, job_id):
        if not row.filter(status=RunStatus.QUEUED).update(status=RunStatus.RUNNING):
            return
        try:
            with followed_by(lambda so_far: row.update(outcome=so_far)):
                status, outcome = RunStatus.COMPLETED, _run(row.get())
        except VakError as error:
            status, outcome = RunStatus.FAILED, str(error)
        except Exception as error:
            logger.exception("Job %s failed", job_id)
            status, outcome = RunStatus.FAILED, f"It raised {type(error).__name__}."
        row.update(status=status, outcome=outcome, finished_at=clock.now())


def tidy_jobs() -> None:
    """Queue again those that a restore dropped, and close those whose worker died."""
    now = clock.now()
    Job.objects.filter(finished_at__lt=now - KEPT_FOR).delete()
    for job in Job.objects.filter(status__in=UNSETTLED, created_at__lt=now - timedelta(minutes=1)):
        if sql.is_locked(sql.Lock.RUN, job.id):
            continue
        for start in starters if job.status == RunStatus.QUEUED else ():
            start(job.id)
        running = Job.objects.filter(pk=job.id, status=RunStatus.RUNNING)
        if job.status == RunStatus.RUNNING:
            running.update(status=RunStatus.FAILED, outcome="It was cut off.", finished_at=now)


def _run(job: Job) -> str:
    actor, kind = msgspec.json.decode(job.actor, type=Actor), JobKind(job.kind)
    if kind is JobKind.RESTORE:
        preview = restoring.restore_backup(job.subject_id, **job.arguments, actor=actor)
        return preview.outcome
    if kind is JobKind.DRILL:
        if (drill := run_drill(job.subject_id, actor=actor)).findings:
            raise Conflict(f"{counted(len(drill.findings), 'finding')}. {drill.findings[0]}")
        return drill.summary
    destination = find_destination(_kind_of_place(kind), job.subject_id, actor=actor)
    if kind is JobKind.PUSH:
        return f"Sent {size(syncing.push(destination, actor=actor).bytes_sent)} of the database."
    return f"Made backup {create_backup(destination, actor=actor).id}."


def _kind_of_place(kind: JobKind) -> DestinationKind:
    return DestinationKind.REMOTE if kind is JobKind.PUSH else DestinationKind.BACKUP
