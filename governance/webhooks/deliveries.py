"""Sending messages, signed to the Standard Webhooks scheme, until they are taken."""

import hmac
import time
from base64 import b64decode, b64encode
from collections.abc import Callable
from datetime import datetime, timedelta
from http.client import HTTPException
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from governance.models import (
    TEST_EVENT,
    DeliveryStatus,
    NoticeKind,
    Webhook,
    WebhookDelivery,
    WebhookEvent,
)
from governance.notices import Reminder, notify, withdraw
from governance.webhooks import targets
from governance.webhooks.endpoints import endpoint_of, get_webhook
from governance.webhooks.messages import queue
from lifecycle import clock
from lifecycle.access.actor import Actor, Permission
from lifecycle.errors import InvalidInput
from lifecycle.hooks import wake_worker
from lifecycle.tenants.directory import live_tenants

# The wait in seconds after each failure. After the last, Vak gives up.
RETRIES = (5, 60, 300, 1800, 7200, 18_000, 36_000, 50_400, 72_000, 86_400)
SLOW_SECONDS = 2
# When one message fails, the rest of that webhook's wait this long.
_BREATHER = timedelta(minutes=1)


def due(now: datetime) -> QuerySet[WebhookDelivery]:
    return WebhookDelivery.objects.filter(next_at__lte=now).exclude(webhook__rests_until__gt=now)


def deliver_one_each() -> bool:
    """To every tenant's webhooks, so that they take turns. False if nothing was due."""
    webhook_ids = list(due(clock.now()).values_list("webhook_id", flat=True).distinct())
    for webhook_id in webhook_ids:
        deliver_due(webhook_id, lambda: False)
    return bool(webhook_ids)


def deliver_due(webhook_id: UUID, has_time: Callable[[], bool]) -> None:
    waiting = due(clock.now()).filter(webhook_id=webhook_id)
    while delivery := waiting.select_related("webhook").order_by("attempts", "id").first():
        if not attempt(delivery):
            waiting.update(next_at=clock.now() + _BREATHER)
        if not has_time():
            return


def attempt(delivery: WebhookDelivery) -> bool:
    """Send it once, and record how that went. Any 2xx answer takes it."""
    started = time.monotonic()
    is_taken, delivery.outcome = _send(delivery)
    if not is_taken and time.monotonic() - started > SLOW_SECONDS:
        Webhook.objects.filter(pk=delivery.webhook_id).update(rests_until=clock.now() + _BREATHER)
    delivery.tried_at, delivery.next_at = clock.now(), None
    delivery.attempts += 1
    is_awaited = delivery.webhook.required and delivery.event == WebhookEvent.COMMITTED
    if is_taken:
        delivery.status = DeliveryStatus.DELIVERED
    elif delivery.event == TEST_EVENT or (delivery.attempts > len(RETRIES) and not is_awaited):
        delivery.status = DeliveryStatus.FAILED
    else:
        wait = RETRIES[min(delivery.attempts, len(RETRIES)) - 1]
        delivery.next_at = delivery.tried_at + timedelta(seconds=wait)
    fields = ("status", "attempts", "outcome", "tried_at", "next_at")
    with transaction.atomic():
        row = WebhookDelivery.objects.filter(pk=delivery.pk)
        is_there = row.update(**{name: getattr(delivery, name) for name in fields})
        is_lost = delivery.status == DeliveryStatus.FAILED and delivery.event != TEST_EVENT
        if is_there and is_lost and live_tenants().filter(pk=delivery.tenant_id).exists():
            day = f"{delivery.tried_at:%F}"
            reminder = Reminder(NoticeKind.WEBHOOK_FAILING, delivery.webhook_id, day)
            notify(delivery.tenant_id, reminder, delivery.tried_at)
    return is_taken


def signature(secret: str, message_id: str, sent_at: str, body: str) -> str:
    key = b64decode(secret.removeprefix("whsec_"))
    digest = hmac.digest(key, f"{message_id}.{sent_at}.{body}".encode(), "sha256")
    return f"v1,{b64encode(digest).decode()}"


def list_deliveries(webhook_id: UUID, *, actor: Actor) -> QuerySet[WebhookDelivery]:
    """Those of the last 30 days, newest first."""
    return get_webhook(webhook_id, actor=actor).deliveries.order_by("-created_at", "-id")


def send_test(webhook_id: UUID, *, actor: Actor) -> WebhookDelivery:
    """Send one message now, and only once."""
    actor.require(Permission.MANAGE_TENANT)
    with transaction.atomic():
        (delivery,) = queue([get_webhook(webhook_id, actor=actor)], TEST_EVENT, clock.now(), [{}])
        later = clock.now() + _BREATHER  # So that the worker doesn't send it too.
        WebhookDelivery.objects.filter(pk=delivery.pk).update(next_at=later)
    attempt(delivery)
    return delivery


def send_again(webhook_id: UUID, *, actor: Actor) -> int:
    """Make due now whatever it hasn't taken, given up on or not, and say how many that is."""
    actor.require(Permission.MANAGE_TENANT)
    untaken = list_deliveries(webhook_id, actor=actor).exclude(status=DeliveryStatus.DELIVERED)
    number = untaken.exclude(event=TEST_EVENT).update(
        status=DeliveryStatus.PENDING, attempts=0, next_at=clock.now()
    )
    Webhook.objects.filter(pk=webhook_id).update(rests_until=None)
    withdraw(NoticeKind.WEBHOOK_FAILING, webhook_id, clock.now())
    wake_worker(actor.tenant_id)
    return number


def _send(delivery: WebhookDelivery) -> tuple[bool, str]:
    endpoint = endpoint_of(delivery.webhook)
    if endpoint is None:
        return False, "The webhook was removed."
    # The receiver compares this time with its own clock.
    message_id, sent_at = f"msg_{delivery.id.hex}", str(int(time.time()))
    headers = {
        "Content-Type": "application/json",
        "User-Agent": "Vak",
        "webhook-id": message_id,
        "webhook-timestamp": sent_at,
        "webhook-signature": signature(endpoint.secret, message_id, sent_at, delivery.body),
    }
    try:
        status = targets.post(endpoint.url, headers, delivery.body.encode())
    except InvalidInput as refusal:
        return False, str(refusal)
    except (OSError, HTTPException) as error:
        return False, f"No answer ({type(error).__name__})"
    return 200 <= status < 300, f"HTTP {status}"
