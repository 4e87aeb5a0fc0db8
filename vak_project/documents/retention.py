from typing import Any

import msgspec
from rest_framework import serializers as s

from governance.models import Review
from governance.retention.labels import Effective, Label, list_labels
from governance.retention.reviews import reason_for
from governance.retention.rules import Rules
from vak_project.documents.base import ConversationRef, Document


def _rules(rules: Rules) -> list[dict[str, Any]]:
    return [{"class": name.value, **msgspec.to_builtins(rule)} for name, rule in rules.items()]


class LabelDocument(Document):
    id = s.UUIDField()
    name = s.CharField()
    description = s.CharField()
    rules = s.SerializerMethodField()
    locked_at = s.DateTimeField(allow_null=True)

    def get_rules(self, label: Label) -> list[dict[str, Any]]:
        return _rules(label.rules)


class EffectiveDocument(Document):
    scope = s.CharField()
    chain = s.SerializerMethodField()
    policy = s.SerializerMethodField()

    def get_chain(self, effective: Effective) -> list[dict[str, Any]]:
        """From the tenant down. A label above a break is not in force."""
        names = {label.id: label.name for label in list_labels(actor=self.actor)}
        return [
            {
                "scope": str(step.scope),
                "label": names.get(step.label_id),
                "label_id": str(step.label_id),
                "rules": _rules(step.rules),
                "breaks": step.breaks,
                "locked": step.locked,
                "in_force": step in effective.in_force,
            }
            for step in effective.chain
        ]

    def get_policy(self, effective: Effective) -> dict[str, dict[str, Any]]:
        """By class, with the scope whose label set each period."""
        return {
            name.value: {
                "retain_for": policy.retain_for,
                "delete_after": policy.delete_after,
                "on_expiry": policy.on_expiry.value,
                "retained_by": policy.retained_by and str(policy.retained_by),
                "ended_by": policy.ended_by and str(policy.ended_by),
            }
            for name, policy in effective.policies.items()
        }


class HorizonDocument(Document):
    days = s.IntegerField()
    erase = s.IntegerField()
    archive = s.IntegerField()
    review = s.IntegerField()
    held = s.IntegerField()


class OutlookDocument(Document):
    horizons = HorizonDocument(many=True)
    active_with_older_messages = s.IntegerField()


class ChangeImpactDocument(Document):
    shortens = s.ListField(child=s.CharField())
    ends_sooner = s.IntegerField(source="outlook.sooner")
    outlook = OutlookDocument()


class ChangePreviewDocument(Document):
    preview = ChangeImpactDocument(source="*")
    confirm_digest = s.CharField()


class ReviewDocument(Document):
    id = s.UUIDField()
    conversation = ConversationRef(source="subject_id")
    verdict = s.CharField()
    reason = s.SerializerMethodField()
    extended_until = s.DateTimeField(allow_null=True)
    created_at = s.DateTimeField()
    created_by = s.UUIDField(allow_null=True)

    def get_reason(self, review: Review) -> str | None:
        return reason_for(review, actor=self.actor)
