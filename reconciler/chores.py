"""Ticks, checks and rebuilds that the worker does for one tenant, with their progress."""

import logging
from collections.abc import Callable
from uuid import UUID

import msgspec
from django.db import transaction
from django.db.models import QuerySet

from lifecycle import clock, sql
from lifecycle.access.actor import Actor, Permission
from lifecycle.errors import Conflict, VakError
from lifecycle.ids import new_id
from lifecycle.phrases import counted
from lifecycle.runs.models import UNSETTLED, RunStatus
from reconciler.controls import tick_now
from reconciler.integrity import SAMPLE, Progress, rebuild_catalog, verify_integrity
from reconciler.models import Chore, ChoreKind

# Each is given a chore's id, to hand to the worker.
starters: list[Callable[[UUID], None]] = []

logger = logging.getLogger(__name__)


def list_chores(*, actor: Actor) -> QuerySet[Chore]:
    actor.require(Permission.OVERSEE)
    return Chore.objects.filter(tenant_id=actor.tenant_id).order_by("-created_at")


def start_chore(kind: ChoreKind, *, actor: Actor) -> Chore:
    """Asking again while it waits or runs starts no second one."""
    if not (kind is ChoreKind.REBUILD and actor.can(Permission.APPROVE_ERASURE)):
        actor.require(Permission.OPERATE)
    with transaction.atomic():
        list_chores(actor=actor).filter(kind=kind).exclude(status__in=UNSETTLED).delete()
        chore, is_new = Chore.objects.get_or_create(
            tenant_id=actor.tenant_id,
            kind=kind,
            defaults={
                "id": new_id(),
                "actor": msgspec.json.encode(actor).decode(),
                "status": RunStatus.QUEUED,
                "created_at": clock.now(),
            },
        )
        for start in starters if is_new else ():
            start(chore.id)
    return chore


def restart_dropped() -> None:
    """Those whose worker died. Each is safe to do twice."""
    for chore_id in Chore.objects.filter(status__in=UNSETTLED).values_list("id", flat=True):
        for start in () if sql.is_locked(sql.Lock.RUN, chore_id) else starters:
            start(chore_id)


def carry_out(chore_id: UUID) -> None:
    row = Chore.objects.filter(pk=chore_id)
    if sql.is_locked(sql.Lock.RUN, chore_id):
        return
    with sql.locked(sql.Lock.RUN, chore_id):
        if not row.filter(status__in=UNSETTLED).update(status=RunStatus.RUNNING):
            return
        try:
            outcome = _run(row.get(), lambda done, total: row.update(done=done, total=total))
            status = RunStatus.COMPLETED
        except VakError as error:
            status, outcome = RunStatus.FAILED, str(error)
        except Exception as error:
            logger.exception("Chore %s failed", chore_id)
            status, outcome = RunStatus.FAILED, f"It raised {type(error).__name__}."
        row.update(status=status, outcome=outcome, finished_at=clock.now())


def _run(chore: Chore, on_progress: Progress) -> str:
    actor = msgspec.json.decode(chore.actor, type=Actor)
    if chore.kind == ChoreKind.TICK:
        outcome = tick_now(actor=actor)
        said = f"The tick carried out {counted(outcome.done.total(), 'action')}."
        if outcome.errors:
            raise Conflict(f"{said} {outcome.errors:,} failed.")
        return said
    if chore.kind == ChoreKind.REBUILD:
        rebuild_catalog(on_progress=on_progress, actor=actor)
        return (
            "Due dates and quota counts were worked out again. The next ticks rebuild the search "
            "index, then destroy the old key."
        )
    sample = SAMPLE if chore.kind == ChoreKind.SAMPLE else None
    found = verify_integrity(sample, on_progress=on_progress, actor=actor)
    if found.findings:
        raise Conflict(f"The check found {counted(len(found.findings), 'problem')}.")
    items, records = counted(found.nodes, "item"), counted(found.audit_records, "audit record")
    return f"Checked {items} and {records}. All intact."
