"""A tenant's webhooks in the saga. Vak can tell them, and can't check them."""

from collections.abc import Callable

from django.db import transaction
from django.db.models import QuerySet

from erasure.models import ErasureRequest, StoreStatus
from erasure.remains import Remains
from erasure.stores.base import NotYet, Store, Verdict
from erasure.stores.keystore import scrubbed
from governance.models import DeliveryStatus, Webhook, WebhookDelivery, WebhookEvent
from governance.webhooks.deliveries import attempt
from governance.webhooks.messages import in_parts, queue, subscribed
from lifecycle import clock
from lifecycle.catalog.scopes import refs_of
from lifecycle.hooks import wake_worker
from lifecycle.keystore import database, webhook_keys
from lifecycle.stores.redis import REDIS, publish

REQUIRED = "webhook:"
# A tenant's end waits for so many tries at a webhook that isn't required.
LAST_TRIES = 3


def announce(
    request: ErasureRequest, remains: Remains, has_time: Callable[[], bool]
) -> list[Store]:
    """Queue what was erased for each webhook, once. Gives the required ones."""
    is_ours_alone = not (remains.content_ids or remains.parts or remains.closed_ids)
    if is_ours_alone and not remains.whole_tenant:
        return []
    webhooks = subscribed(request.tenant_id, WebhookEvent.COMMITTED)
    if untold := _untold(webhooks, request, WebhookEvent.COMMITTED):
        whole = in_parts(refs_of(sorted(remains.content_ids)))
        shared = in_parts(refs_of(sorted(set(remains.parts.values()))))
        lists = [*((ids, ()) for ids in whole), *(((), ids) for ids in shared)] or [((), ())]
        about = {
            "erasure": request.id,
            "scope": request.scope_text,
            "cause": request.cause,
            "closed_ids": remains.closed_ids,
            "parts": len(lists),
        }
        data = [
            about | {"part": number, "ids": ids, "partly_erased_ids": in_part}
            for number, (ids, in_part) in enumerate(lists, 1)
        ]
        with transaction.atomic():
            at = request.committed_at or clock.now()
            queue(untold, WebhookEvent.COMMITTED, at, data, request.id)
            wake_worker(request.tenant_id)
    return [Required(request, one, has_time) for one in webhooks if one.required]


def _untold(webhooks: list[Webhook], request: ErasureRequest, event: str) -> list[Webhook]:
    sent = WebhookDelivery.objects.filter(erasure_id=request.id, event=event)
    told = set(sent.values_list("webhook_id", flat=True)) if webhooks else ()
    return [one for one in webhooks if one.id not in told]


class Required(Store):
    title = "Required webhook"
    proof = "It answered each message with success. Vak can't check what it did."

    def __init__(
        self, request: ErasureRequest, webhook: Webhook, has_time: Callable[[], bool]
    ) -> None:
        super().__init__(has_time)
        self.name = f"{REQUIRED}{webhook.id}"
        self._is_tried = bool(webhook.rests_until and clock.now() < webhook.rests_until)
        self._messages = webhook.deliveries.filter(
            erasure_id=request.id, event=WebhookEvent.COMMITTED
        )

    def tally(self, request: ErasureRequest, earlier: int) -> int:
        return self._messages.filter(status=DeliveryStatus.DELIVERED).count()

    def count(self, remains: Remains) -> int:
        return self._untaken.count()

    def erase(self, remains: Remains) -> None:
        """Its messages cover all of the remains, so one pass does for every chunk."""
        for delivery in () if self._is_tried else self._untaken:
            if not attempt(delivery):
                break
            self.progressed(1)
        self._is_tried = True

    def verify(self, remains: Remains) -> Verdict:
        if untaken := self._untaken.first():
            return Verdict(StoreStatus.FAILED, f"It hasn't acknowledged. {untaken.outcome}")
        if not self._messages.exists():
            return Verdict(StoreStatus.PENDING, "It has yet to be told.")
        return Verdict(StoreStatus.ACKNOWLEDGED, self.proof)

    @property
    def _untaken(self) -> QuerySet[WebhookDelivery]:
        return self._messages.exclude(status=DeliveryStatus.DELIVERED).order_by("id")


class Farewell(Store):
    """Says that a tenant is purged, and then removes the webhooks that it said so to."""

    name = "webhooks"
    title = "Webhook addresses and secrets"
    proof = "A separate read found no webhook, message or key of one left."

    def __init__(self, request: ErasureRequest) -> None:
        super().__init__()
        self._request = request
        self._webhooks = Webhook.objects.filter(tenant_id=request.tenant_id)
        self._deliveries = WebhookDelivery.objects.filter(tenant_id=request.tenant_id)

    def count(self, remains: Remains) -> int:
        rows = (self._webhooks, self._deliveries, webhook_keys.live(remains.tenant_id))
        return sum(one.count() for one in rows)

    def erase(self, remains: Remains) -> None:
        if self._request.finished_at is None:
            self._tell()
        with database.writing(remains.tenant_id):
            webhook_keys.destroy(webhook_keys.live(remains.tenant_id))
        self.removed += self._webhooks.delete()[0]

    def verify(self, remains: Remains) -> Verdict:
        return scrubbed(super().verify(remains))

    def _tell(self) -> None:
        request = self._request
        untold = _untold(
            subscribed(request.tenant_id, WebhookEvent.PURGED), request, WebhookEvent.PURGED
        )
        queue(untold, WebhookEvent.PURGED, clock.now(), [{"erasure": request.id}], request.id)
        pending = self._deliveries.filter(status=DeliveryStatus.PENDING, erasure_id=request.id)
        for delivery in pending.filter(attempts__lt=LAST_TRIES).order_by("id"):
            attempt(delivery)
        if pending.filter(attempts__lt=LAST_TRIES).exists():
            raise NotYet("A webhook hasn't taken its last messages. It gets another try.")
        if untaken := self._deliveries.exclude(status=DeliveryStatus.DELIVERED).count():
            self.proof += f" Messages that were never taken: {untaken}."
        if REDIS.is_deployed:
            with REDIS.session() as client:
                publish(client, "purged", request.tenant_id, erasure=request.id)
