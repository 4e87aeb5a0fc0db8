from collections import defaultdict

from governance.workdirs import due_workdirs, held_workdirs
from lifecycle.catalog.kinds import Kind
from lifecycle.catalog.models import State
from lifecycle.channels.deliveries import doomed
from lifecycle.errors import StoreUnavailable
from lifecycle.ledgers.segments import unsealed
from reconciler.actions import PER_TICK, Action, ActionKind, Guard, Observation
from reconciler.incidents import new_signs

_WHY: dict[str, str] = {
    Kind.EXECUTION: "It has settled, gone silent or been erased",
    Kind.ENVIRONMENT: "Its candidate was decided, or it has been idle, or erased",
}


def plan_workdirs(seen: Observation) -> list[Action]:
    due = list(due_workdirs(seen.tenant.id, seen.now).values_list("pk", "kind", "node__state"))
    try:
        held = held_workdirs(seen.tenant.id, [row[0] for row in due])
    except StoreUnavailable:
        return [
            Action(
                ActionKind.REMOVE_WORKDIR,
                "tenant",
                seen.tenant.id,
                "Something is due",
                Guard.UNAVAILABLE,
            )
        ]
    actions: dict[Guard | None, list[Action]] = defaultdict(list)
    for node_id, kind, state in due:
        # What was erased doesn't wait for expiry to be resumed.
        guard = (
            Guard.HELD if node_id in held else None if state == State.ERASED else seen.expiry_guard
        )
        actions[guard].append(Action(ActionKind.REMOVE_WORKDIR, kind, node_id, _WHY[kind], guard))
    return [action for alike in actions.values() for action in alike[:PER_TICK]]


def plan_dead_letters(seen: Observation) -> list[Action]:
    ids = doomed(seen.tenant.id, seen.now).values_list("pk", flat=True)[:PER_TICK]
    reason = "Its last attempt ran out, its endpoint was revoked, or a restore brought it back"
    return [Action(ActionKind.DEAD_LETTER, Kind.DELIVERY, one, reason) for one in ids]


def plan_ledgers(seen: Observation) -> list[Action]:
    if not unsealed(seen.tenant.id, seen.now).exists():
        return []
    return [Action(ActionKind.SEAL_LEDGER, "tenant", seen.tenant.id, "Their day has ended")]


def plan_incidents(seen: Observation) -> list[Action]:
    kinds = sorted({sign.kind for sign in new_signs(seen.tenant.id, seen.now)})
    reason = "; ".join(kind.label for kind in kinds)
    return [Action(ActionKind.INCIDENT, "tenant", seen.tenant.id, reason)] if kinds else []
