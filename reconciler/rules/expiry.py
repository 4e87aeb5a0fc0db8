from typing import Any

from django.db.models import BooleanField, ExpressionWrapper, Q, QuerySet

from governance.coverage import covering, held, standing
from governance.retention.due import due_copies, due_nodes, waiting_pieces
from governance.retention.records import expired_records
from governance.retention.telemetry import surplus
from lifecycle.catalog.kinds import DOCUMENTS, KEYLESS, PIECED
from lifecycle.catalog.models import Node, OnExpiry, Piece, State, leased
from lifecycle.errors import StoreUnavailable
from lifecycle.phrases import counted
from reconciler.actions import Action, ActionKind, Guard, Observation

_KINDS = {OnExpiry.ERASE: ActionKind.EXPIRE, OnExpiry.ARCHIVE: ActionKind.ARCHIVE}


def plan_expiry(seen: Observation) -> list[Action]:
    try:
        actions = [action for on_expiry in _KINDS for action in _due(seen, on_expiry)]
        actions += _due_pieces(seen)
        free = [action.subject_id for action in actions if action.guard is not Guard.HELD]
        covered = covering(seen.tenant.id, free)
    except StoreUnavailable:
        reason = "Something is due"
        return [Action(ActionKind.EXPIRE, "tenant", seen.tenant.id, reason, Guard.UNAVAILABLE)]
    return [a._replace(guard=Guard.HELD) if a.subject_id in covered else a for a in actions]


def plan_records(seen: Observation) -> list[Action]:
    number = sum(rows.count() for rows in expired_records(seen.tenant, seen.now))
    if not number:
        return []
    guard = Guard.HELD if standing(seen.tenant.id).exists() else seen.expiry_guard
    reason = f"{counted(number, 'record')} reached the age that the tenant's label sets"
    return [Action(ActionKind.EXPIRE_RECORDS, "tenant", seen.tenant.id, reason, guard)]


def plan_telemetry(seen: Observation) -> list[Action]:
    if not surplus(seen.tenant, seen.now).exists():
        return []
    reason = "They have reached their age, or there are too many"
    return [Action(ActionKind.TRIM, "tenant", seen.tenant.id, reason)]


def _due_pieces(seen: Observation) -> list[Action]:
    found: list[Action] = []
    if Piece.objects.filter(tenant=seen.tenant, due_at__lte=seen.now).exists():
        found += _with_due_parts(seen, waiting_pieces(seen.tenant.id, seen.now))
    if (copied := due_copies(seen.tenant.id, seen.now).filter(erasure_id=None)).exists():
        found += _with_due_parts(seen, copied)
    return found


def _with_due_parts(seen: Observation, parts: QuerySet[Any]) -> list[Action]:
    due = Node.objects.filter(pk__in=parts.values("node_id"))
    is_held, reason = held(seen.tenant.id, due), "Part of it has been replaced, pruned or left over"
    return [
        *seen.for_nodes(ActionKind.EXPIRE_PIECES, due.exclude(is_held), reason, seen.expiry_guard),
        *seen.for_nodes(ActionKind.EXPIRE_PIECES, due.filter(is_held), reason, Guard.HELD),
    ]


def _due(seen: Observation, on_expiry: OnExpiry) -> list[Action]:
    due = due_nodes(seen.tenant.id, on_expiry, seen.now).order_by("due_at")
    if not due.exists():
        return []
    kind, is_held = _KINDS[on_expiry], held(seen.tenant.id, due)
    is_live = ExpressionWrapper(leased(seen.now) & ~Q(kind__in=PIECED), BooleanField())
    rows = due.values_list("id", "kind", "state", is_live)
    return [
        Action(
            ActionKind.EXPIRE_KEYLESS if what in KEYLESS else kind,
            what,
            one,
            _why(what, state),
            guard or (Guard.LEASED if live else seen.expiry_guard),
        )
        for nodes, guard in ((rows.exclude(is_held), None), (rows.filter(is_held), Guard.HELD))
        for one, what, state, live in seen.first_of(kind, nodes)
    ]


def _why(kind: str, state: str) -> str:
    if kind in KEYLESS:
        return "It is as old as its label allows"
    if state != State.TRASHED:
        return "It has been idle for as long as its label allows"
    if kind in DOCUMENTS:
        return "It was forgotten, and its history has ended"
    return "Its time in the trash has ended"
