"""Executions, environments, deliveries and the like, as the API and the CLI give them."""

from collections.abc import Sequence
from typing import Any

import msgspec
from rest_framework import serializers as s

from lifecycle.access.actor import Actor
from lifecycle.catalog.kinds import Kind, ref
from lifecycle.channels.deliveries import sealed_among
from lifecycle.channels.models import Delivery, EndpointState, Sender
from lifecycle.channels.senders import Verdict
from lifecycle.jsontext import Json
from lifecycle.keystore.root import TenantKeys
from lifecycle.people.identities import identities_of
from lifecycle.tracked.executions import outputs_of
from lifecycle.tracked.items import Item
from lifecycle.tracked.models import (
    Commitment,
    Environment,
    Execution,
    InboxEntry,
    Tracked,
    Workdir,
)
from vak_project.documents.base import ConversationRef, Document


class _Ref(s.CharField):
    def __init__(self, kind: Kind, source: str) -> None:
        super().__init__(source=source, allow_null=True)
        self.kind = kind

    def to_representation(self, value: Any) -> str:
        return ref(self.kind, value)


def _said(name: str) -> s.CharField:
    return s.CharField(
        source=f"said.{name}",
        default=None,
        allow_null=True,
        help_text="Null for a role that reads no content.",
    )


class ItemDocument(Document):
    """Of an `Item`."""

    id = s.CharField(source="row.node.ref")
    state = s.CharField(source="row.state")
    reason = s.CharField(
        source="why", allow_null=True, help_text="Why it is in that state, as a code."
    )
    agent = s.CharField(source="row.node.agent.name", allow_null=True)
    space = s.CharField(source="row.node.space.name")
    person = s.CharField(allow_null=True)
    conversation = ConversationRef(source="row.conversation_id", allow_null=True)
    run = s.UUIDField(source="row.run_id", allow_null=True)
    created_at = s.DateTimeField(source="row.created_at")
    changed_at = s.DateTimeField(source="row.changed_at")

    @classmethod
    def of(cls, thing: Item[Tracked], actor: Actor) -> Json:
        return cls.list_of([thing], actor)[0]

    @classmethod
    def list_of(cls, things: Sequence[Item[Tracked]], actor: Actor) -> list[Json]:
        people = {one.row.node.person_id for one in things if one.said and one.row.node.person_id}
        names: dict[Any, str] = (
            {**identities_of(TenantKeys(actor.tenant_id), people)} if people else {}
        )
        shown = [
            {
                "row": one.row,
                "said": msgspec.structs.asdict(one.said.body) if one.said else {},
                "why": one.row.reason or None,
                "person": names.get(one.row.node.person_id),
                **more,
            }
            for one, more in zip(things, cls.more(things), strict=True)
        ]
        return super().list_of(shown, actor)

    @classmethod
    def more(cls, items: Sequence[Item[Any]]) -> list[Json]:
        return [{} for _ in items]


class OutputDocument(Document):
    stream = s.CharField(source="body.stream", help_text="stdout, stderr or file.")
    name = s.CharField(source="body.name")
    bytes = s.IntegerField(source="body.blob.size")
    sha256 = s.CharField(source="body.blob.sha256")


class ExecutionDocument(ItemDocument):
    command = _said("command")
    environment = _Ref(Kind.ENVIRONMENT, "row.environment_id")
    exit_code = s.IntegerField(source="row.exit_code", allow_null=True)
    outputs = OutputDocument(many=True)

    @classmethod
    def more(cls, items: Sequence[Item[Execution]]) -> list[Json]:
        return [{"outputs": outputs_of(one)} for one in items]


class EnvironmentDocument(ItemDocument):
    name = _said("name")
    idle_seconds = s.IntegerField(source="row.idle_seconds")
    candidate = _Ref(Kind.ARTIFACT, "row.candidate_id")
    candidate_version = s.IntegerField(source="row.candidate_version", allow_null=True)
    expires_at = s.DateTimeField(allow_null=True, help_text="If it stays idle.")

    @classmethod
    def more(cls, items: Sequence[Item[Environment]]) -> list[Json]:
        live = Workdir.objects.filter(node_id__among=[one.row.pk for one in items], ordered_at=None)
        due = dict(live.values_list("pk", "due_at"))
        return [{"expires_at": due.get(one.row.pk)} for one in items]


class ChannelDeliveryDocument(ItemDocument):
    endpoint = s.UUIDField(source="row.endpoint_id")
    channel = s.CharField(source="row.endpoint.channel")
    to = _said("to")
    message = _said("message")
    attempt = s.IntegerField(source="row.attempts", help_text="How many times it was claimed.")
    due_at = s.DateTimeField(
        source="row.due_at", allow_null=True, help_text="When it can next be claimed."
    )
    sealed = s.BooleanField(help_text="Whether its outcome is in a sealed segment of the ledger.")

    @classmethod
    def more(cls, items: Sequence[Item[Delivery]]) -> list[Json]:
        sealed = sealed_among([one.row for one in items])
        return [{"sealed": one.row.pk in sealed} for one in items]


class InboxEntryDocument(ItemDocument):
    title = _said("title")
    message = _said("message")
    expires_at = s.DateTimeField(source="row.node.due_at", allow_null=True)


class CommitmentDocument(ItemDocument):
    statement = _said("statement")
    due_at = s.DateTimeField(source="row.due_at")
    overdue = s.BooleanField(source="row.is_overdue")


class SenderDocument(ItemDocument):
    person = _said("identity")
    endpoint = s.UUIDField(source="row.endpoint_id")
    name = _said("name")
    chat = _said("chat")
    expires_at = s.DateTimeField(source="row.node.due_at", allow_null=True)


DOCUMENT_OF: dict[type[Tracked], type[ItemDocument]] = {
    Execution: ExecutionDocument,
    Environment: EnvironmentDocument,
    Delivery: ChannelDeliveryDocument,
    InboxEntry: InboxEntryDocument,
    Commitment: CommitmentDocument,
    Sender: SenderDocument,
}


class RemovalDocument(Document):
    id = s.SerializerMethodField()
    kind = s.CharField(help_text="execution or environment.")
    agent = s.CharField(source="agent.name")
    ordered_at = s.DateTimeField()

    def get_id(self, workdir: Workdir) -> str:
        return ref(workdir.kind, workdir.pk)


class EndpointDocument(Document):
    id = s.UUIDField()
    name = s.CharField()
    channel = s.CharField()
    agent = s.CharField(source="agent.name")
    state = s.ChoiceField(EndpointState.values)
    open = s.BooleanField(
        source="is_open", help_text="Whether it takes every sender who wasn't denied."
    )
    has_credential = s.SerializerMethodField()
    denied_senders = s.IntegerField(source="denials", required=False, help_text="Only in a list.")
    created_at = s.DateTimeField()
    revoked_at = s.DateTimeField(allow_null=True)

    def get_has_credential(self, endpoint: Any) -> bool:
        return bool(endpoint.credential)


class AdmissionDocument(Document):
    verdict = s.ChoiceField(Verdict.values)
    person = s.CharField(help_text="For the Vak-Person header.")
    is_new = s.BooleanField(
        help_text="Whether this asked for a decision. Tell the sender only then."
    )
