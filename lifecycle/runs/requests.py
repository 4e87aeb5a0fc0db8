"""What people do with runs: list them, ask for one, and cancel one."""

from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery

from lifecycle import clock
from lifecycle.access.actor import Actor, Permission
from lifecycle.audit import log
from lifecycle.audit.events import Event
from lifecycle.catalog.models import Node, State
from lifecycle.errors import Conflict, NotFound
from lifecycle.runs import slots
from lifecycle.runs.models import UNSETTLED, Run, RunCause, RunKind, RunStatus
from lifecycle.runs.schedules import fact_about, get_schedule, undeleted
from lifecycle.tenants.visibility import of_living_agents

MOST_QUEUED = 1000


def list_runs(
    status: str | None = None,
    agent: str | None = None,
    schedule_id: UUID | None = None,
    *,
    actor: Actor,
) -> QuerySet[Run]:
    """Newest first, exports too. An agent sees its own."""
    # As a join, PostgreSQL would list every erased node first.
    erased = Node.objects.filter(pk=OuterRef("conversation_id"), state=State.ERASED).values("pk")
    runs: QuerySet[Run] = Run.objects.alias(erased=Subquery(erased)).filter(erased__isnull=True)
    runs = of_living_agents(runs, agent, actor=actor)
    if status:
        runs = runs.filter(status=status)
    if schedule_id:
        runs = runs.filter(schedule=get_schedule(schedule_id, actor=actor))
    return runs.select_related("agent", "space", "schedule").order_by("-created_at", "-id")


def list_slots(schedule_id: UUID, *, actor: Actor) -> QuerySet[Run]:
    """The decision for each slot, newest first."""
    return list_runs(schedule_id=schedule_id, actor=actor).filter(cause=RunCause.SCHEDULE)


def get_run(run_id: UUID, *, actor: Actor) -> Run:
    if run := list_runs(actor=actor).filter(pk=run_id).first():
        return run
    raise NotFound("No run has that id.")


def run_now(schedule_id: UUID, *, actor: Actor) -> Run:
    """Also of a draft, or one that is paused or disabled."""
    return _request(schedule_id, RunCause.MANUAL, actor)


def backfill(schedule_id: UUID, slot: datetime, *, actor: Actor) -> Run:
    """Queue a slot that didn't complete, once. Its first decision stays on record."""
    actor.require(Permission.MANAGE_AGENTS)
    slots.level(get_schedule(schedule_id, actor=actor).id, clock.now())
    with slots.locked(schedule_id):
        same = list_runs(schedule_id=schedule_id, actor=actor).filter(slot=slot)
        if (decision := same.filter(cause=RunCause.SCHEDULE).first()) is None:
            raise NotFound("That schedule has had no slot at that time.", param="slot")
        if not can_backfill(decision):
            raise Conflict(
                "That slot has completed, is under way, or was backfilled.", code="slot_taken"
            )
        return _request(schedule_id, RunCause.BACKFILL, actor, slot=slot, repeats_id=decision.id)


def can_backfill(decision: Run) -> bool:
    same = Run.objects.filter(schedule=decision.schedule, slot=decision.slot)
    taken = same.filter(status__in=(*UNSETTLED, RunStatus.COMPLETED)) | same.filter(
        cause=RunCause.BACKFILL
    )
    return decision.cause == RunCause.SCHEDULE and not taken.exists()


def rerun(run_id: UUID, *, actor: Actor) -> Run:
    run = _of_an_agent(run_id, actor)
    if run.status in UNSETTLED or run.schedule_id is None:
        raise Conflict(f"It is still {run.status}.", code="wrong_state")
    return _request(
        run.schedule_id, RunCause.MANUAL, actor, slot=run.slot, repeats_id=run.id, task=run.task
    )


def cancel_run(run_id: UUID, *, actor: Actor) -> Run:
    """Its runtime learns of that at its next heartbeat."""
    run = _of_an_agent(run_id, actor)
    with transaction.atomic():
        if Run.objects.filter(pk=run_id, status__in=UNSETTLED).update(
            status=RunStatus.CANCELLED, finished_at=clock.now(), lease_expires_at=None
        ):
            log.record(actor, fact_about(run, Event.RUN_CANCELLED))
    run = get_run(run_id, actor=actor)
    if run.status != RunStatus.CANCELLED:
        raise Conflict(f"It has ended already, as {run.status}.", code="wrong_state")
    return run


def _of_an_agent(run_id: UUID, actor: Actor) -> Run:
    actor.require(Permission.MANAGE_AGENTS)
    if (run := get_run(run_id, actor=actor)).kind != RunKind.AGENT:
        raise Conflict("That is an export, not an agent's run.", code="wrong_kind")
    return run


def _request(schedule_id: UUID, cause: RunCause, actor: Actor, **fields: object) -> Run:
    actor.require(Permission.MANAGE_AGENTS)
    return queue_run(get_schedule(schedule_id, actor=actor).id, cause, actor, **fields)


def queue_run(schedule_id: UUID, cause: RunCause, actor: Actor, **fields: object) -> Run:
    """The caller has checked who asks."""
    with slots.locked(schedule_id) as found:
        schedule = undeleted(found)
        if reason := slots.obstacle(schedule):
            raise Conflict(f"It can't run now: {reason.replace('_', ' ')}.", code=reason)
        if schedule.runs.filter(status=RunStatus.QUEUED).count() >= MOST_QUEUED:
            raise Conflict(f"It has {MOST_QUEUED:,} runs waiting already.", code="too_many")
        run = slots.new_run(schedule, cause, actor, **fields)
        slots.add_runs([run])
        log.record(actor, fact_about(run, Event.RUN_REQUESTED)._replace(to_state=cause))
    return run
