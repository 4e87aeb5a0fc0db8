"""Ending executions and environments: telling a runtime to remove one, and taking its word."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet

from governance.coverage import covering
from governance.models import NoticeKind
from governance.notices import Reminder, notify
from governance.retention.rules import RuleClass, resolve
from governance.retention.tree import load_tree
from lifecycle import clock
from lifecycle.access.actor import Actor, Permission
from lifecycle.audit import log
from lifecycle.audit.events import Cause, Event
from lifecycle.catalog.kinds import Kind
from lifecycle.catalog.models import Node, Piece, PieceStatus, State
from lifecycle.catalog.nodes import get_node
from lifecycle.errors import Conflict, NotFound
from lifecycle.journal.decisions import between_decisions
from lifecycle.keystore.keys import Source
from lifecycle.ledgers.entries import add_activity
from lifecycle.pieces.models import Happened, Provenance
from lifecycle.pieces.writing import step
from lifecycle.tenants.visibility import of_living_agents
from lifecycle.tracked.environments import keep_until
from lifecycle.tracked.executions import end_execution
from lifecycle.tracked.items import changing, move
from lifecycle.tracked.models import (
    IDLE_TTL,
    Environment,
    EnvironmentState,
    Execution,
    ExecutionState,
    Workdir,
)

MOST_LISTED = 1000
_CANDIDATE = Piece.objects.filter(pk=OuterRef("candidate_key_id"))
_PROMOTED = Provenance.objects.filter(
    node_id=OuterRef("node__environment__candidate_id"),
    key_id=OuterRef("candidate_key_id"),
    event=Happened.PROMOTED,
)
_REASONS = {
    "erased": Q(node__state=State.ERASED),
    "promoted": Q(Exists(_PROMOTED)),
    "rejected": Q(Exists(_CANDIDATE.filter(status=PieceStatus.REJECTED))),
}


def due_workdirs(tenant_id: UUID, now: datetime) -> QuerySet[Workdir]:
    """Holds aside."""
    waiting = Workdir.objects.filter(tenant_id=tenant_id, ordered_at=None)
    return waiting.filter(Q(Q(due_at__lte=now), *_REASONS.values(), _connector=Q.OR)).order_by(
        "due_at"
    )


def held_workdirs(tenant_id: UUID, node_ids: Collection[UUID]) -> set[UUID]:
    """A hold on an environment's candidate, or on what ran in it, keeps it too."""
    made = Environment.objects.filter(node_id__among=node_ids).exclude(candidate_id=None)
    ran = Execution.objects.filter(environment_id__among=node_ids)
    pairs: list[tuple[Any, Any]] = [
        *made.values_list("pk", "candidate_id"),
        *ran.values_list("environment_id", "pk"),
    ]
    pairs += [(one, one) for one in node_ids]
    held = covering(tenant_id, {inside for _, inside in pairs})
    return {one for one, inside in pairs if inside in held}


def order_removal(tenant_id: UUID, node_ids: Collection[UUID]) -> None:
    """Of those that are still due, and that no hold covers."""
    system = Actor.system(tenant_id)
    for node_id in node_ids:
        with between_decisions(tenant_id):
            row = _locked(node_id)
            due = due_workdirs(tenant_id, clock.now()).filter(pk=node_id)
            if (workdir := due.first()) is None or held_workdirs(tenant_id, [node_id]):
                continue
            reason = next(
                (why for why, met in _REASONS.items() if due.filter(met).exists()), "idle"
            )
            Workdir.objects.filter(pk=node_id).update(ordered_at=clock.now())
            _reject_unreviewed(workdir, system)
            if isinstance(row, Environment):
                move(row, EnvironmentState.EXPIRED, system, reason)
            elif row and row.state not in row.settled:
                end_execution(row, "abandoned", system)


def list_removals(*, actor: Actor) -> list[Workdir]:
    """What runtimes are to remove, oldest first. A hold that has come since takes one off."""
    ordered = of_living_agents(Workdir.objects.exclude(ordered_at=None), actor=actor)
    held = held_workdirs(actor.tenant_id, list(ordered.values_list("pk", flat=True)))
    free = ordered.exclude(node_id__among=held).select_related("agent")
    return list(free.order_by("ordered_at")[:MOST_LISTED])


def confirm_removal(node_id: UUID, *, actor: Actor) -> None:
    """Its runtime's word, or an operator's if that is gone. Saying it again changes nothing."""
    if not actor.agent_id:
        actor.require(Permission.MANAGE_AGENTS)
    if get_node(node_id, actor=actor).kind not in (Kind.EXECUTION, Kind.ENVIRONMENT):
        raise NotFound("No execution or environment has that id.")
    with transaction.atomic():
        row, workdir = _locked(node_id), Workdir.objects.filter(pk=node_id)
        if workdir.filter(ordered_at=None).exists():
            raise Conflict("It isn't due for removal.", code="wrong_state")
        if not workdir.delete()[0] or row is None:
            return
        if isinstance(row, Environment):
            add_activity(row.node.place, "environment.removed", node_id, row.run_id, row.created_at)
        last = EnvironmentState.REMOVED if isinstance(row, Environment) else ExecutionState.SCRUBBED
        move(row, last, actor, row.reason)


def keep_environment(node_id: UUID, *, actor: Actor) -> None:
    """Give its candidate more time: as long, from now, as its label's rule for environments."""
    if not actor.can(Permission.MANAGE_AGENTS):
        actor.require(Permission.ORGANISE)
    with changing(Environment, node_id, actor) as row:
        chain = load_tree(actor.tenant_id).chain(row.node.place)
        days = resolve(chain, RuleClass.ENVIRONMENT).delete_after
        keep_until(row, clock.now() + (timedelta(days) if days else IDLE_TTL))


def _locked(node_id: UUID) -> Environment | Execution | None:
    """None once it is erased."""
    own = Q(pk=node_id) & ~Q(node__state=State.ERASED)
    return (
        Environment.objects.select_for_update(no_key=True).filter(own).first()
        or Execution.objects.select_for_update(no_key=True).filter(own).first()
    )


def _reject_unreviewed(workdir: Workdir, system: Actor) -> None:
    """The version itself stays in the library."""
    waiting = Piece.objects.filter(Q(pk=workdir.candidate_key_id), status=PieceStatus.CANDIDATE)
    for artifact_id, key_id, number in waiting.values_list("node_id", "key_id", "number"):
        if not Node.objects.filter(pk=artifact_id).stored().update(revision=F("revision") + 1):
            return
        if waiting.update(status=PieceStatus.REJECTED):
            tenant_id, rejected = system.tenant_id, PieceStatus.REJECTED
            step(
                tenant_id,
                Source(artifact_id, key_id),
                Happened.EXPIRED,
                rejected,
                log.Trace.of(system),
            ).save()
            notify(
                tenant_id,
                Reminder(NoticeKind.CANDIDATE_EXPIRED, artifact_id, str(number)),
                clock.now(),
            )
            fact = log.Fact(
                Event.CANDIDATE_EXPIRED,
                Kind.ARTIFACT,
                artifact_id,
                PieceStatus.CANDIDATE,
                rejected,
                Cause.POLICY,
            )
            log.record(system, fact._replace(amount=number))
