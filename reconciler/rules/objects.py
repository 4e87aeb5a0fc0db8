from contextlib import suppress
from pathlib import Path

from governance.storage import has_snapshot
from lifecycle.checkpoints.captures import prunable
from lifecycle.errors import StoreUnavailable
from lifecycle.objects.blobs import GRACE
from lifecycle.objects.files import stale_files, stale_uploads
from lifecycle.phrases import counted
from lifecycle.stores.s3 import S3, Version
from reconciler.actions import PER_TICK, Action, ActionKind, Observation


def plan_pruning(seen: Observation) -> list[Action]:
    """Pruning only hides. Holds are checked when what it hid is erased."""
    node_ids = prunable(seen.tenant.id, seen.now).values_list("node_id", flat=True)[:PER_TICK]
    reason = "Its conversation is idle, and it is neither the first nor the last"
    return [
        Action(ActionKind.PRUNE, "checkpoint", one, reason, seen.expiry_guard) for one in node_ids
    ]


def abandoned(seen: Observation) -> tuple[list[Path], list[Version]]:
    """Uploads whose grace has ended. S3 is asked once a day, so that no tick waits on it."""
    tenant_id, before = seen.tenant.id, seen.now - GRACE
    in_bucket = []
    if S3.url and not has_snapshot(tenant_id, seen.now):
        with suppress(StoreUnavailable):
            in_bucket = stale_uploads(tenant_id, before)
    return stale_files(tenant_id, before), in_bucket


def plan_collecting(seen: Observation) -> list[Action]:
    paths, uploads = abandoned(seen)
    if number := len(paths) + len(uploads):
        reason = f"{counted(number, 'upload')} never finished"
        return [Action(ActionKind.COLLECT, "tenant", seen.tenant.id, reason)]
    return []
