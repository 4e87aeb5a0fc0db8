from datetime import timedelta

from django.db.models import Count

from erasure.evidence import aged
from governance.coverage import standing
from governance.retention.records import is_cooling
from governance.webhooks.deliveries import due
from lifecycle.conversations.tiering import due_for_tiering
from lifecycle.evidence import relay
from lifecycle.phrases import counted
from lifecycle.stores.clickhouse import CLICKHOUSE
from lifecycle.stores.s3 import S3
from reconciler.actions import Action, ActionKind, Guard, Observation
from reconciler.models import LastLook


def plan_relay(seen: Observation) -> list[Action]:
    number = relay.waiting(seen.tenant.id)[: relay.BATCH].count() if CLICKHOUSE.url else 0
    if not number:
        return []
    is_all = number < relay.BATCH
    reason = f"{counted(number, 'event')}{'' if is_all else ' or more'} in the outbox"
    return [Action(ActionKind.RELAY, "tenant", seen.tenant.id, reason, recurs=is_all)]


def plan_survey(seen: Observation) -> list[Action]:
    """Planning itself never calls those stores, so that one that hangs delays no erasure."""
    if (S3.pin or CLICKHOUSE.pin) and _is_a_new_day(seen, ActionKind.SURVEY):
        return [Action(ActionKind.SURVEY, "tenant", seen.tenant.id, "It is a new day")]
    return []


def plan_evidence(seen: Observation) -> list[Action]:
    """Once a day, so that there is one receipt a day, and what holds keep is counted only then."""
    tenant, kind = seen.tenant, ActionKind.EXPIRE_EVIDENCE
    if not aged(tenant.id, seen.now).rows().exists() or is_cooling(tenant, seen.now):
        return []
    action = Action(kind, "tenant", tenant.id, "Events have reached 30 days", seen.expiry_guard)
    if _is_a_new_day(seen, kind):
        return [action]
    return [action._replace(guard=Guard.HELD)] if standing(tenant.id).exists() else []


def _is_a_new_day(seen: Observation, kind: ActionKind) -> bool:
    lately = LastLook.objects.filter(at__gt=seen.now - timedelta(hours=23))
    return not lately.filter(tenant=seen.tenant, kind=kind).exists()


def plan_deliveries(seen: Observation) -> list[Action]:
    waiting = due(seen.now).filter(tenant=seen.tenant).values_list("webhook_id")
    return [
        Action(
            ActionKind.DELIVER,
            "webhook",
            webhook_id,
            f"{counted(number, 'message')} to send",
            recurs=True,
        )
        for webhook_id, number in waiting.annotate(Count("id")).order_by("webhook_id")
    ]


def plan_tiering(seen: Observation) -> list[Action]:
    """It loses nothing, so a hold doesn't stop it."""
    if not S3.url:
        return []
    idle = due_for_tiering(seen.now).order_by("last_activity")
    return seen.for_nodes(ActionKind.TIER, idle, "It is sealed, and has long been idle")
