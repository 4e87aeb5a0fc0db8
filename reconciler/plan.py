"""Observing, planning and guarding. A dry run is this same plan, printed."""

from collections import defaultdict
from datetime import datetime
from uuid import UUID

from lifecycle import clock
from lifecycle.access.actor import Actor, Permission
from lifecycle.tenants.models import Tenant
from reconciler.actions import Action, ActionKind, Guard, Observation
from reconciler.models import Setback
from reconciler.rules.ephemera import plan_scrub
from reconciler.rules.erasures import plan_purge, plan_requests
from reconciler.rules.expiry import plan_expiry, plan_records, plan_telemetry
from reconciler.rules.indexing import plan_indexing
from reconciler.rules.objects import plan_collecting, plan_pruning
from reconciler.rules.operations import (
    plan_dead_letters,
    plan_incidents,
    plan_ledgers,
    plan_workdirs,
)
from reconciler.rules.reminders import plan_notices
from reconciler.rules.sealing import plan_sealing
from reconciler.rules.storage import plan_rotation, plan_storage
from reconciler.rules.stores import (
    plan_deliveries,
    plan_evidence,
    plan_relay,
    plan_survey,
    plan_tiering,
)

# All that is left to do for a tenant that has ended.
_LAST_RULES = (plan_requests, plan_purge)
_RULES = (
    *_LAST_RULES,
    plan_scrub,
    plan_workdirs,
    plan_dead_letters,
    plan_ledgers,
    plan_incidents,
    plan_pruning,
    plan_expiry,
    plan_collecting,
    plan_records,
    plan_telemetry,
    plan_survey,
    plan_evidence,
    plan_deliveries,
    plan_relay,
    plan_notices,
    plan_sealing,
    plan_rotation,
    plan_indexing,
    plan_tiering,
    plan_storage,
)
_ORDER = {kind: at for at, kind in enumerate(ActionKind)}
_PROMISED = (
    ActionKind.NEW_INDEX_KEY,
    ActionKind.DESTROY_INDEX_KEY,
    ActionKind.INCIDENT,
    ActionKind.NOTIFY,
    ActionKind.DELIVER,
    ActionKind.RELAY,
    ActionKind.ROTATE,
)


def observe(tenant_id: UUID) -> Observation:
    now = clock.now()
    backing_off: dict[str, dict[UUID, datetime]] = defaultdict(dict)
    for setback in Setback.objects.filter(tenant_id=tenant_id, retry_at__gt=now):
        backing_off[setback.kind][setback.subject_id] = setback.retry_at
    return Observation(Tenant.objects.get(pk=tenant_id), now, backing_off)


def make_plan(seen: Observation) -> list[Action]:
    rules = _LAST_RULES if seen.has_ended else _RULES
    actions = [_guarded(action, seen) for rule in rules for action in rule(seen)]
    return sorted(actions, key=lambda action: _ORDER[action.kind])


def pending_plan(*, actor: Actor) -> list[Action]:
    """What a tick would do now, and what it would leave alone, with why."""
    actor.require(Permission.OVERSEE)
    return make_plan(observe(actor.tenant_id))


def _guarded(action: Action, seen: Observation) -> Action:
    if action.guard:
        return action
    # Receipts promise the date by which the index key goes, and a due date doesn't wait either.
    if seen.tenant.reconciler_paused and action.kind not in _PROMISED:
        return action._replace(guard=Guard.PAUSED)
    failing = seen.backing_off.get(action.kind, {})
    if retry_at := failing.get(action.subject_id) or failing.get(seen.tenant.id):
        return action._replace(guard=Guard.BACKOFF, until=retry_at)
    return action
