from django.db.models import F

from erasure.models import RUNNABLE, ErasureRequest
from erasure.obstacles import obstacle_to_the_rest, still_clear
from erasure.saga import others_must_finish
from lifecycle.errors import StoreUnavailable
from reconciler.actions import PER_TICK, Action, ActionKind, Guard, Observation


def plan_requests(seen: Observation) -> list[Action]:
    requests = ErasureRequest.objects.filter(tenant_id=seen.tenant.id, status__in=RUNNABLE)
    # Newly approved ones first, so that those which keep failing can't crowd them out. The others
    # take turns.
    order = ("status", F("claimed_at").asc(nulls_first=True), "created_at")
    listed = list(requests.order_by(*order)[:PER_TICK])
    clear = still_clear([one for one in listed if not one.committed_at])
    return [_next_step(one, seen, is_clear=one.id in clear) for one in listed]


def plan_purge(seen: Observation) -> list[Action]:
    """A request purges what it erased. This finds those that had finished before a restore."""
    replayed = ErasureRequest.objects.filter(tenant_id=seen.tenant.id, purge_due=True)
    finished = replayed.exclude(status__in=RUNNABLE).values_list("id", flat=True)[:PER_TICK]
    reason = "What it erased has rows again"
    return [Action(ActionKind.PURGE, "erasure", request_id, reason) for request_id in finished]


def _next_step(request: ErasureRequest, seen: Observation, *, is_clear: bool) -> Action:
    why = "Its retention has ended" if request.by_policy else "It was approved"
    action = Action(ActionKind.ERASE, "erasure", request.id, why)
    if request.committed_at:
        return action._replace(reason="Its keys are destroyed, and its stores must be verified")
    try:
        if not is_clear and (obstacle := obstacle_to_the_rest(request)):
            return action._replace(kind=ActionKind.BLOCK, reason=obstacle.reason.label)
    except StoreUnavailable:
        return action._replace(guard=Guard.UNAVAILABLE)
    if request.by_policy and seen.expiry_guard and not request.erased:
        return action._replace(guard=seen.expiry_guard)
    if request.not_before and seen.now < request.not_before:
        guard = Guard.GRACE if request.by_policy else Guard.WAITING
        return action._replace(guard=guard, until=request.not_before)
    return action._replace(guard=Guard.BEHIND) if others_must_finish(request) else action
