"""A member's routines: the schedules that write into their conversations."""

from uuid import UUID

from django.db.models import QuerySet

from lifecycle import clock
from lifecycle.access.actor import Actor
from lifecycle.audit.events import Event
from lifecycle.audit.models import AuditRecord
from lifecycle.catalog.models import Node
from lifecycle.catalog.nodes import require_control
from lifecycle.errors import Conflict, NotAllowed, NotFound
from lifecycle.journal.decisions import decide
from lifecycle.runs import slots
from lifecycle.runs.models import UNSETTLED, Run, RunCause, Schedule, ScheduleState
from lifecycle.runs.requests import queue_run
from lifecycle.runs.schedules import ScheduleStateSet


def list_routines(*, actor: Actor) -> QuerySet[Schedule]:
    if actor.person_id is None:
        raise NotAllowed("Only a member has routines. Staff and agents have schedules.")
    chats = Node.objects.visible_to(actor).conversations().stored().values("id")
    found = Schedule.objects.filter(tenant_id=actor.tenant_id, conversation_id__in=chats)
    found = found.exclude(state__in=(ScheduleState.DRAFT, ScheduleState.DELETED))
    return found.select_related("agent").order_by("agent__name", "task", "id")


def get_routine(schedule_id: UUID, *, actor: Actor) -> Schedule:
    if found := list_routines(actor=actor).filter(pk=schedule_id).first():
        return found
    raise NotFound("No routine of yours has that id.")


def history_of(routine: Schedule) -> QuerySet[Run]:
    """Newest first, without runs from a time when it wrote somewhere else."""
    own = routine.runs.filter(conversation_id=None) | routine.runs.filter(
        conversation_id=routine.conversation_id
    )
    return own.order_by("-created_at", "-id")


def verbs_for(routine: Schedule, *, actor: Actor) -> list[str]:
    """A member may steer one whose conversation is theirs alone, and undo only their own pause."""
    assert routine.conversation_id
    try:
        require_control(routine.conversation_id, actor=actor)
    except NotAllowed:
        return []
    if actor.login_id is None:
        return []
    if routine.state == ScheduleState.ENABLED:
        return ["run", "pause"]
    moves = AuditRecord.objects.filter(
        tenant_id=actor.tenant_id, subject_id=routine.id, event=Event.STATE_SET
    )
    last = moves.order_by("-n").first()
    return ["resume"] if last and last.actor_id == actor.id else []


def steer(schedule_id: UUID, verb: str, *, actor: Actor) -> Schedule:
    """`verb` is run, pause or resume. A member can have one run waiting."""

    def allowed() -> Schedule:
        routine = get_routine(schedule_id, actor=actor)
        if verb not in verbs_for(routine, actor=actor):
            raise NotAllowed(f"You can't {verb} this routine. An operator can.")
        return routine

    slots.level(allowed().id, clock.now())
    if verb == "run":
        with slots.locked(schedule_id):
            if allowed().runs.filter(status__in=UNSETTLED).exists():
                raise Conflict("It is waiting or running already.", code="too_many")
            queue_run(schedule_id, RunCause.MANUAL, actor)
    else:
        state = ScheduleState.PAUSED if verb == "pause" else ScheduleState.ENABLED
        decide(actor, lambda: ScheduleStateSet(allowed().id, state))
    return get_routine(schedule_id, actor=actor)
