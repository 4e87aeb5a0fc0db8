from governance.quotas import measured_quotas, needs_eviction
from governance.storage import has_snapshot
from lifecycle.keystore.rotation import under_way
from lifecycle.phrases import counted
from reconciler.actions import Action, ActionKind, Observation


def plan_storage(seen: Observation) -> list[Action]:
    tenant_id = seen.tenant.id
    is_over = any(map(needs_eviction, measured_quotas(tenant_id)))
    return [
        Action(kind, "tenant", tenant_id, reason, recurs=True)
        for kind, is_due, reason in (
            (ActionKind.EVICT, is_over, "The search index is over a hard quota"),
            (ActionKind.MEASURE, not has_snapshot(tenant_id, seen.now), "It is a new day"),
        )
        if is_due
    ]


def plan_rotation(seen: Observation) -> list[Action]:
    if rotation := under_way(seen.tenant.id):
        reason = f"A rotation has done {counted(rotation.rewrapped, 'key')} so far"
        return [Action(ActionKind.ROTATE, "tenant", seen.tenant.id, reason)]
    return []
