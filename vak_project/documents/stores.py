from typing import Any

from rest_framework import serializers as s

from governance.models import Webhook, WebhookDelivery
from governance.webhooks.endpoints import url_of
from lifecycle import jsontext
from lifecycle.access.models import RateLimit
from vak_project.documents.base import Document
from vak_project.documents.operations import ActionDocument


class CheckDocument(Document):
    name = s.CharField()
    state = s.CharField()
    detail = s.CharField()
    mend = s.CharField()


class DiagnosisDocument(Document):
    checks = CheckDocument(many=True)
    plan = ActionDocument(many=True)
    repaired = s.DictField(child=s.IntegerField(), default=dict)


class BacklogDocument(Document):
    events = s.IntegerField()
    waiting = s.IntegerField()
    oldest_waiting = s.DateTimeField(allow_null=True)


class RateLimitDocument(Document):
    scope = s.SerializerMethodField()
    per_minute = s.IntegerField()

    def get_scope(self, limit: RateLimit) -> str:
        return f"{limit.scope_kind}:{limit.scope_id}"


class WebhookDocument(Document):
    id = s.UUIDField()
    url = s.SerializerMethodField()
    events = s.ListField(child=s.CharField())
    required = s.BooleanField()  # type: ignore[assignment]
    pending = s.IntegerField()
    failed = s.IntegerField()
    created_at = s.DateTimeField()

    def get_url(self, webhook: Webhook) -> str | None:
        return url_of(webhook, actor=self.actor)


class DeliveryDocument(Document):
    id = s.UUIDField()
    event = s.CharField()
    status = s.CharField()
    attempts = s.IntegerField()
    outcome = s.CharField()
    created_at = s.DateTimeField()
    tried_at = s.DateTimeField(allow_null=True)
    next_at = s.DateTimeField(allow_null=True)
    message = s.SerializerMethodField()

    def get_message(self, delivery: WebhookDelivery) -> dict[str, Any]:
        return dict(jsontext.decode(delivery.body))
