from erasure.models import RUNNABLE, ErasureRequest, Reason
from erasure.saga import obstacle
from governance.coverage import covering, held
from governance.retention import in_trash
from lifecycle.catalog.models import Node, State, leased
from lifecycle.phrases import counted
from reconciler.actions import PER_TICK, Action, ActionKind, Guard, Observation


def plan_requests(seen: Observation) -> list[Action]:
    requests = ErasureRequest.objects.filter(tenant_id=seen.tenant.id, status__in=RUNNABLE)
    # Newly approved ones first, so that those which keep failing can't crowd them out.
    return [_next_step(r, seen) for r in requests.order_by("status", "created_at")[:PER_TICK]]


def plan_expiry(seen: Observation) -> list[Action]:
    due = in_trash(seen.tenant.id).filter(due_at__lte=seen.now, erasure_id=None).order_by("due_at")
    if not due.exists():
        return []
    reason = f"Its trash window ({counted(seen.tenant.trash_days, 'day')}) has ended"
    is_held = held(seen.tenant.id)
    free, live = due.exclude(is_held), leased(seen.now)
    paused = Guard.EXPIRY_PAUSED if seen.tenant.expiry_paused_at else None
    actions = [
        action
        for nodes, guard in (
            (free.exclude(live), paused),
            (free.filter(live), Guard.LEASED),
            (due.filter(is_held), Guard.HELD),
        )
        for action in seen.for_nodes(ActionKind.EXPIRE, nodes, reason, guard)
    ]
    covered = covering(seen.tenant.id, [action.subject_id for action in actions])
    return [a._replace(guard=Guard.HELD) if a.subject_id in covered else a for a in actions]


def plan_purge(seen: Observation) -> list[Action]:
    """A request purges its own nodes. This finds those whose request had already finished."""
    running = ErasureRequest.objects.filter(tenant_id=seen.tenant.id, status__in=RUNNABLE)
    erased = Node.objects.filter(state=State.ERASED, due_at__isnull=False)
    leftovers = erased.exclude(erasure_id__in=running.values("id")).order_by("due_at")
    return seen.for_nodes(ActionKind.PURGE, leftovers, "It is erased, but has rows again")


def _next_step(request: ErasureRequest, seen: Observation) -> Action:
    why = "Its trash window has ended" if request.by_policy else "It was approved"
    action = Action(ActionKind.ERASE, "erasure", request.id, why)
    if request.committed_at:
        return action._replace(reason="Its keys are destroyed, and its stores must be verified")
    reason, _ = obstacle(request)
    if reason is not Reason.NONE:
        return action._replace(kind=ActionKind.BLOCK, reason=reason.label)
    if request.by_policy and seen.tenant.expiry_paused_at:
        return action._replace(guard=Guard.EXPIRY_PAUSED)
    if request.not_before and seen.now < request.not_before:
        return action._replace(guard=Guard.GRACE, until=request.not_before)
    return action
