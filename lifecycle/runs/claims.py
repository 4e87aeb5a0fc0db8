"""What an agent's runtime does with runs: claim one, keep its lease, and say how it ended."""

from datetime import timedelta
from uuid import UUID

from django.db import transaction

from lifecycle import clock
from lifecycle.access.actor import Actor
from lifecycle.catalog.keyless import make_part_of
from lifecycle.catalog.models import Node, Place
from lifecycle.catalog.nodes import own_place
from lifecycle.errors import Conflict, InvalidInput, NotAllowed, NotFound
from lifecycle.journal.pinning import notice_restore
from lifecycle.ledgers import entries
from lifecycle.ledgers.handovers import hand_over_runs
from lifecycle.runs import slots
from lifecycle.runs.models import LEASED, Run, RunStatus
from lifecycle.runs.requests import get_run
from lifecycle.runs.schedules import NO_SUCH_CONVERSATION, checked_code
from lifecycle.tenants.admission import lock_ancestors

LEASE_SECONDS = 60
LONGEST_LEASE = 3600
OUTCOMES = (RunStatus.COMPLETED, RunStatus.FAILED)


def claim(lease_seconds: int = LEASE_SECONDS, *, actor: Actor) -> Run | None:
    """The agent's oldest queued run. Of any number of claimers, one gets it."""
    agent_id, lease = agent_of(actor), lease_of(lease_seconds)
    notice_restore()
    slots.keep_time(agent_id=agent_id)
    queued = Run.objects.filter(agent_id=agent_id, status=RunStatus.QUEUED)
    oldest = queued.select_for_update(skip_locked=True, of=["self"]).order_by("created_at")
    while True:
        with transaction.atomic():
            lock_ancestors(own_place(actor), growing=True)
            run = oldest.select_related("schedule", "agent", "space").first()
            if run is None or run.schedule is None:
                return None
            now, target = clock.now(), run.schedule.conversation_id
            if target and (reason := slots.conversation_obstacle(target)):
                slots.skip(queued.filter(pk=run.pk), reason, now)
                continue
            run.status, run.conversation_id = RunStatus.CLAIMED, target
            run.started_at, run.lease_expires_at = now, now + lease
            run.save(update_fields=["status", "conversation_id", "started_at", "lease_expires_at"])
            if target:
                make_part_of(run.id, target)
            return run


def heartbeat(
    run_id: UUID,
    lease_seconds: int = LEASE_SECONDS,
    *,
    conversation_id: UUID | None = None,
    actor: Actor,
) -> Run:
    """Any refusal means that its runtime must stop."""
    agent_of(actor)
    lock_ancestors(own_place(actor), growing=False)
    until = clock.now() + lease_of(lease_seconds)
    return _report(run_id, RunStatus.RUNNING, conversation_id, actor, lease_expires_at=until)


def settle(
    run_id: UUID,
    status: str,
    *,
    error: str | None = None,
    conversation_id: UUID | None = None,
    actor: Actor,
) -> Run:
    """Saying the same again changes nothing."""
    if status not in OUTCOMES:
        raise InvalidInput("`status` is completed or failed.", param="status")
    if error and status != RunStatus.FAILED:
        raise InvalidInput("Only a failed run has an `error`.", param="error")
    ended = {"error": checked_code(error, "error") if error else "", "finished_at": clock.now()}
    return _report(run_id, status, conversation_id, actor, lease_expires_at=None, **ended)


def _report(
    run_id: UUID, status: str, conversation_id: UUID | None, actor: Actor, **fields: object
) -> Run:
    agent_id = agent_of(actor)
    run, now = get_run(run_id, actor=actor), clock.now()
    with transaction.atomic():
        if conversation_id and conversation_id != run.conversation_id:
            if run.conversation_id:
                raise Conflict("It has another conversation already.", code="wrong_conversation")
            own = Node.objects.conversations().filter(pk=conversation_id, agent_id=agent_id)
            if not own.exists():
                raise NotFound(NO_SUCH_CONVERSATION, param="conversation")
            if slots.conversation_obstacle(conversation_id) != "conversation_erased":
                fields["conversation_id"] = conversation_id
        leased = Run.objects.filter(pk=run_id, status__in=LEASED, lease_expires_at__gt=now)
        is_taken = leased.update(status=status, **fields)
        if is_taken and conversation_id and "conversation_id" in fields:
            make_part_of(run_id, conversation_id)
            hand_over_runs([run_id])
        if is_taken and status in OUTCOMES:
            place = Place(run.tenant_id, run.space_id, agent_id)
            entries.add_activity(place, f"run.{status}", run.id, run.id, run.started_at)
    if is_taken:
        for name, value in (fields | {"status": status}).items():
            setattr(run, name, value)
        return run
    slots.abandon(run, now)
    run = get_run(run_id, actor=actor)
    if run.status != status:
        raise Conflict(f"This run is {run.status}.", code=f"run_{run.status}")
    return run


def agent_of(actor: Actor) -> UUID:
    if actor.agent_id is None:
        raise NotAllowed("Only an agent's token can claim work, or report on it.")
    return actor.agent_id


def lease_of(seconds: int) -> timedelta:
    if not 1 <= seconds <= LONGEST_LEASE:
        raise InvalidInput(
            f"A lease is from 1 to {LONGEST_LEASE:,} seconds.", param="lease_seconds"
        )
    return timedelta(seconds=seconds)
