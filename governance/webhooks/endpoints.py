"""Adding and removing webhooks. These are decisions, so no restore drops a required one."""

import os
from base64 import b64encode
from collections.abc import Collection
from typing import NamedTuple
from uuid import UUID

import msgspec
from django.db.models import Count, Q, QuerySet

from governance.models import TEST_EVENT, DeliveryStatus, NoticeKind, Webhook, WebhookEvent
from governance.notices import withdraw
from governance.webhooks.targets import addresses_of, parse_target
from lifecycle.access.actor import Actor, Permission
from lifecycle.audit.events import Event
from lifecycle.audit.log import Fact
from lifecycle.errors import Conflict, InvalidInput, NotFound
from lifecycle.hooks import wake_worker
from lifecycle.ids import new_id
from lifecycle.journal.decisions import decide
from lifecycle.journal.entries import Applying, Entry
from lifecycle.keystore import webhook_keys
from lifecycle.keystore.keys import refuse_if_erased

MAX_WEBHOOKS = 20


class Endpoint(NamedTuple):
    url: str
    secret: str


class WebhookAdded(Entry, tag="webhook.added"):
    webhook_id: UUID
    sealed: bytes
    events: list[str]
    required: bool

    def apply(self, to: Applying) -> None:
        fields = msgspec.structs.asdict(self)
        Webhook(
            id=fields.pop("webhook_id"), tenant_id=to.tenant_id, created_at=to.at, **fields
        ).save()
        to.audit(Fact(Event.WEBHOOK_ADDED, "webhook", self.webhook_id))


class WebhookRemoved(Entry, tag="webhook.removed"):
    webhook_id: UUID

    def apply(self, to: Applying) -> None:
        Webhook.objects.filter(pk=self.webhook_id).delete()
        withdraw(NoticeKind.WEBHOOK_FAILING, self.webhook_id, to.at)
        to.audit(Fact(Event.WEBHOOK_REMOVED, "webhook", self.webhook_id))

    def commit_keys(self, to: Applying) -> None:
        webhook_keys.destroy(webhook_keys.live(to.tenant_id).filter(pk=self.webhook_id))


def endpoint_of(webhook: Webhook) -> Endpoint | None:
    """None once it has been removed."""
    opened = webhook_keys.open_sealed(webhook.id, bytes(webhook.sealed))
    return msgspec.json.decode(opened, type=Endpoint) if opened else None


def url_of(webhook: Webhook, *, actor: Actor) -> str | None:
    """Its path may be a credential, so only those who manage webhooks see it."""
    endpoint = endpoint_of(webhook) if actor.can(Permission.MANAGE_TENANT) else None
    return endpoint.url if endpoint else None


def list_webhooks(*, actor: Actor) -> QuerySet[Webhook]:
    """Each has `pending` and `failed`: how many of its deliveries are so."""
    actor.require(Permission.OVERSEE)
    totals = {
        status.value: Count(
            "deliveries", filter=Q(deliveries__status=status) & ~Q(deliveries__event=TEST_EVENT)
        )
        for status in (DeliveryStatus.PENDING, DeliveryStatus.FAILED)
    }
    return Webhook.objects.filter(tenant_id=actor.tenant_id).annotate(**totals).order_by("id")


def get_webhook(webhook_id: UUID, *, actor: Actor) -> Webhook:
    if webhook := list_webhooks(actor=actor).filter(pk=webhook_id).first():
        return webhook
    raise NotFound("No webhook has that id.")


def add_webhook(
    url: str, events: Collection[str] = (), *, required: bool = False, actor: Actor
) -> tuple[Webhook, str]:
    """Give it and its signing secret, which isn't shown again. Naming no event means all."""
    actor.require(Permission.MANAGE_TENANT)
    if set(events) - set(WebhookEvent):
        raise InvalidInput(f"The events are {', '.join(WebhookEvent)}.", param="events")
    chosen = {*(events or WebhookEvent), *[WebhookEvent.COMMITTED] * required}
    addresses_of(parse_target(url))
    webhook_id = new_id()
    endpoint = Endpoint(url.strip(), "whsec_" + b64encode(os.urandom(32)).decode())

    def check() -> WebhookAdded:
        refuse_if_erased([actor.tenant_id])
        if list_webhooks(actor=actor).count() >= MAX_WEBHOOKS:
            raise Conflict(f"A tenant may have {MAX_WEBHOOKS} webhooks.", code="too_many")
        sealed = webhook_keys.seal(actor.tenant_id, webhook_id, msgspec.json.encode(endpoint))
        ordered = [one for one in WebhookEvent.values if one in chosen]
        return WebhookAdded(webhook_id, sealed, ordered, required)

    decide(actor, check)
    return get_webhook(webhook_id, actor=actor), endpoint.secret


def remove_webhook(webhook_id: UUID, *, actor: Actor) -> None:
    """An erasure that has been waiting for its answer goes on without, and its receipt says so."""
    actor.require(Permission.MANAGE_TENANT)
    decide(actor, lambda: WebhookRemoved(get_webhook(webhook_id, actor=actor).id))
    wake_worker(actor.tenant_id)
