"""What a member is told of their own data, and a guest's link."""

from rest_framework import serializers as s

from lifecycle.runs.models import ScheduleState
from vak_project.documents.base import ConversationRef, Document


class KeptDocument(Document):
    kind = s.CharField()
    data_class = s.CharField()
    number = s.IntegerField(help_text="With those that are trashed, forgotten or hidden.")
    bytes = s.IntegerField()
    retention = s.ListField(child=s.CharField(), help_text="Each rule that applies to any.")


class ClearedDocument(Document):
    trashed = s.IntegerField()
    left = s.IntegerField(help_text="Group chats, and what can't be changed now.")


class OwnRequestDocument(Document):
    id = s.UUIDField()
    status = s.CharField()
    due_on = s.DateField()


class RoutineDocument(Document):
    id = s.UUIDField()
    agent = s.CharField(source="agent.name")
    task = s.CharField()
    state = s.ChoiceField(ScheduleState.values)
    conversation = ConversationRef(source="conversation_id")
    next_slot = s.DateTimeField(allow_null=True)


class GuestLinkDocument(Document):
    url = s.CharField()
    expires_at = s.DateTimeField()
