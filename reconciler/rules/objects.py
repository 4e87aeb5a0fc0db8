from lifecycle.checkpoints.captures import prunable
from lifecycle.objects.blobs import GRACE
from lifecycle.objects.files import stale_files
from lifecycle.phrases import counted
from reconciler.actions import PER_TICK, Action, ActionKind, Observation


def plan_pruning(seen: Observation) -> list[Action]:
    """Pruning only hides. Holds are checked when what it hid is erased."""
    node_ids = prunable(seen.tenant.id, seen.now).values_list("node_id", flat=True)[:PER_TICK]
    reason = "Its conversation is idle, and it is neither the first nor the last"
    return [
        Action(ActionKind.PRUNE, "checkpoint", one, reason, seen.expiry_guard) for one in node_ids
    ]


def plan_collecting(seen: Observation) -> list[Action]:
    if number := len(stale_files(seen.tenant.id, seen.now - GRACE)):
        reason = f"{counted(number, 'upload')} never finished"
        return [Action(ActionKind.COLLECT, "tenant", seen.tenant.id, reason)]
    return []
