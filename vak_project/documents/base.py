from datetime import datetime
from typing import Any

from rest_framework import serializers as s

from lifecycle.access.actor import Actor
from lifecycle.catalog.kinds import ref
from lifecycle.ids import conversation_ref


class Document(s.Serializer[Any]):
    @classmethod
    def of(cls, thing: Any, actor: Actor) -> dict[str, Any]:
        return dict(cls(thing, context={"actor": actor}).data)

    @classmethod
    def list_of(cls, things: Any, actor: Actor) -> list[dict[str, Any]]:
        return list(cls(things, many=True, context={"actor": actor}).data)

    @property
    def actor(self) -> Actor:
        actor: Actor = self.context["actor"]
        return actor


class ConversationRef(s.CharField):
    def to_representation(self, value: Any) -> str:
        return conversation_ref(value)


class AboutASubject(Document):
    subject_kind = s.CharField()
    subject_id = s.SerializerMethodField()

    def get_subject_id(self, row: Any) -> str:
        return ref(row.subject_kind, row.subject_id)


def when(at: datetime | None) -> str | None:
    return s.DateTimeField().to_representation(at) if at else None
