from django.db.models import Count

from erasure.evidence import due_evidence
from governance.webhooks.deliveries import due
from lifecycle.conversations.tiering import due_for_tiering
from lifecycle.evidence import relay
from lifecycle.phrases import counted
from lifecycle.stores.clickhouse import CLICKHOUSE
from lifecycle.stores.s3 import S3
from reconciler.actions import Action, ActionKind, Guard, Observation


def plan_relay(seen: Observation) -> list[Action]:
    number = relay.waiting(seen.tenant.id)[: relay.BATCH].count() if CLICKHOUSE.url else 0
    if not number:
        return []
    is_all = number < relay.BATCH
    reason = f"{counted(number, 'event')}{'' if is_all else ' or more'} in the outbox"
    return [Action(ActionKind.RELAY, "tenant", seen.tenant.id, reason, recurs=is_all)]


def plan_evidence(seen: Observation) -> list[Action]:
    free, held, _ = due_evidence(seen.tenant, seen.now)
    return [
        Action(ActionKind.EXPIRE_EVIDENCE, "tenant", seen.tenant.id, reason, guard)
        for number, guard in ((free, seen.expiry_guard), (held, Guard.HELD))
        if number and (reason := f"{counted(number, 'event')} reached 30 days")
    ]


def plan_deliveries(seen: Observation) -> list[Action]:
    waiting = due(seen.now).filter(tenant=seen.tenant).values_list("webhook_id")
    return [
        Action(ActionKind.DELIVER, "webhook", webhook_id, f"{counted(number, 'message')} to send")
        for webhook_id, number in waiting.annotate(Count("id")).order_by("webhook_id")
    ]


def plan_tiering(seen: Observation) -> list[Action]:
    """It loses nothing, so a hold doesn't stop it."""
    if not S3.url:
        return []
    idle = due_for_tiering(seen.now).order_by("last_activity")
    return seen.for_nodes(ActionKind.TIER, idle, "It is sealed, and has long been idle")
