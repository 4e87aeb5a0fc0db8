"""Keeping time: one recorded decision for each slot, and an end for each lease."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import chain, islice, takewhile
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet

from lifecycle import clock, sql
from lifecycle.access.actor import Actor
from lifecycle.catalog.keyless import add_nodes
from lifecycle.catalog.kinds import Kind
from lifecycle.catalog.models import READABLE, Place, State
from lifecycle.errors import NotAllowed
from lifecycle.ids import new_id
from lifecycle.isolation import isolated
from lifecycle.journal.decisions import stay_current
from lifecycle.runs.cron import slots_after
from lifecycle.runs.models import (
    LEASED,
    OnCrash,
    Run,
    RunCause,
    RunKind,
    RunStatus,
    Schedule,
    ScheduleState,
)
from lifecycle.tenants.admission import lock_ancestors

# A slot that is noticed later than this was missed, and runs only if someone backfills it.
LATE = timedelta(minutes=15)
MISSED, UNCLAIMED = "missed", "unclaimed"
_AT_ONCE = 2000
_ENDED = ("agent_erased", "space_erased", "tenant_shredded")
_CONVERSATION = "SELECT state, erasure_id FROM lifecycle_node WHERE id = %s FOR SHARE"


def obstacle(schedule: Schedule) -> str:
    """Why its agent can't work on it now, or nothing. That stays so until the transaction ends."""
    try:
        lock_ancestors(
            Place(schedule.tenant_id, schedule.space_id, schedule.agent_id), growing=True
        )
    except NotAllowed as error:
        return error.code
    return conversation_obstacle(schedule.conversation_id) if schedule.conversation_id else ""


def conversation_obstacle(conversation_id: UUID) -> str:
    ((state, erasure_id),) = sql.run(_CONVERSATION, [conversation_id]) or [(State.ERASED, None)]
    if state == State.TRASHED:
        return "conversation_trashed"
    return "" if state in READABLE and erasure_id is None else "conversation_erased"


def new_run(schedule: Schedule, cause: RunCause, actor: Actor, **fields: object) -> Run:
    """Not yet saved."""
    return Run(
        id=new_id(),
        kind=RunKind.AGENT,
        cause=cause,
        tenant_id=schedule.tenant_id,
        space_id=schedule.space_id,
        agent_id=schedule.agent_id,
        schedule=schedule,
        requested_by=actor.id,
        requested_role=actor.role,
        requested_via=actor.via,
        **{"created_at": clock.now(), "task": schedule.task, **fields},
    )


def add_runs(runs: list[Run]) -> None:
    """With their nodes. One whose slot has a run with that cause already is left out."""
    Run.objects.bulk_create(runs, ignore_conflicts=True)
    added = set(Run.objects.filter(id__among=[run.id for run in runs]).values_list("id", flat=True))
    add_nodes(Kind.RUN, [run for run in runs if run.id in added], expiring=True)


def skip(runs: QuerySet[Run], reason: str, at: datetime) -> None:
    runs.filter(status=RunStatus.QUEUED).update(
        status=RunStatus.SKIPPED, error=reason, finished_at=at
    )


def decide_slots(schedule: Schedule, now: datetime) -> None:
    """Record some of the slots that have come. The caller has locked the schedule's row."""
    if schedule.next_slot is None or schedule.next_slot > now:
        return
    reason = obstacle(schedule)
    if reason in _ENDED:
        schedule.next_slot = None
        schedule.save(update_fields=["next_slot"])
        return
    if schedule.state == ScheduleState.PAUSED:
        reason = ScheduleState.PAUSED
    slots = chain(
        [schedule.next_slot], slots_after(schedule.cron, schedule.timezone, schedule.next_slot)
    )
    due = list(islice(takewhile(lambda slot: slot <= now, slots), _AT_ONCE))
    schedule.next_slot = next(slots_after(schedule.cron, schedule.timezone, due[-1]), None)
    is_level = schedule.next_slot is None or schedule.next_slot > now
    skip(schedule.runs.filter(cause=RunCause.SCHEDULE), reason or UNCLAIMED, now)
    system, runs = Actor.system(schedule.tenant_id), []
    for slot in due:
        run = new_run(schedule, RunCause.SCHEDULE, system, slot=slot, created_at=slot)
        if reason or not (is_level and slot == due[-1] and now - slot <= LATE):
            run.status, run.error, run.finished_at = RunStatus.SKIPPED, reason or MISSED, now
        runs.append(run)
    add_runs(runs)
    schedule.save(update_fields=["next_slot"])


@contextmanager
def locked(schedule_id: UUID | None) -> Iterator[Schedule | None]:
    """None if it was erased. Whoever changes a schedule, or adds a run to it, holds this."""
    with transaction.atomic():
        yield Schedule.objects.select_for_update().filter(Q(pk=schedule_id)).first()


def level(schedule_id: UUID, now: datetime) -> None:
    """Decide every slot up to that time, in short transactions."""
    while True:
        with locked(schedule_id) as schedule:
            if schedule is None or schedule.next_slot is None or schedule.next_slot > now:
                return
            decide_slots(schedule, now)


def abandon(run: Run, now: datetime) -> None:
    """If its lease has run out. A retry is never retried."""
    with locked(run.schedule_id) as schedule:
        is_lost = Run.objects.filter(
            pk=run.pk, status__in=LEASED, lease_expires_at__lte=now
        ).update(
            status=RunStatus.ABANDONED, finished_at=run.lease_expires_at, lease_expires_at=None
        )
        if (
            is_lost
            and schedule
            and (schedule.on_crash, schedule.state) == (OnCrash.RETRY_ONCE, ScheduleState.ENABLED)
            and run.cause != RunCause.RETRY
            and not obstacle(schedule)
        ):
            system = Actor.system(run.tenant_id)
            again = new_run(
                schedule, RunCause.RETRY, system, slot=run.slot, repeats_id=run.id, task=run.task
            )
            add_runs([again])


def keep_time(**whose: UUID | None) -> None:
    """For the whole install, or for a `tenant_id` or an `agent_id`."""
    now = clock.now()
    due = Schedule.objects.filter(next_slot__lte=now, **whose)
    for schedule_id, tenant_id in due.values_list("id", "tenant_id"):
        with isolated("Keeping time", schedule_id):
            stay_current(tenant_id)
            level(schedule_id, now)
    unsettled = Run.objects.filter(finished_at=None, status__in=LEASED, **whose)
    for run in unsettled.filter(lease_expires_at__lte=now):
        with isolated("Keeping time", run.id):
            stay_current(run.tenant_id)
            abandon(run, now)
