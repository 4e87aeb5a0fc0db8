"""Words for ids, looked up once for a whole page."""

from collections.abc import Collection, Iterable
from typing import NamedTuple
from uuid import UUID

from django.urls import reverse

from lifecycle.access.actor import Actor, Role, Via
from lifecycle.access.models import Login
from lifecycle.catalog.models import Node
from lifecycle.conversations.summaries import summarise
from lifecycle.tenants.models import Agent, Space, Tenant

_THROUGH = {
    Via.API.value: "through the API",
    Via.CONSOLE.value: "in the console",
    Via.CLI.value: "from the local command line",
}


class Named(NamedTuple):
    label: str
    url: str = ""


class Who(NamedTuple):
    name: str
    how: str


def short_id(subject_id: UUID) -> str:
    """The end of an id. Its start is a time, which neighbours share."""
    return subject_id.hex[-8:]


def conversation(node_id: UUID, title: str | None = None) -> Named:
    label = title or f"Conversation {short_id(node_id)}"
    return Named(label, reverse("admin:conversation", args=[node_id]))


def conversations(node_ids: Collection[UUID], actor: Actor) -> dict[UUID, Named]:
    """By title, where the actor may read one."""
    nodes = list(Node.objects.visible_to(actor).readable().filter(pk__in=node_ids))
    titles = {key: summary.title for key, summary in summarise(nodes, actor=actor).items()}
    return {node_id: conversation(node_id, titles.get(node_id)) for node_id in node_ids}


def person(identity: str) -> str:
    """An email address needs no prefix to be recognised."""
    return identity.removeprefix("email:")


def through(via: str) -> str:
    return _THROUGH.get(via, "")


class Directory:
    """Names that aren't content: sign-in emails, agents, spaces and the tenant."""

    def __init__(self, ids: Iterable[UUID | None]) -> None:
        wanted = {one for one in ids if one}
        self._names = dict(Login.objects.filter(pk__in=wanted).values_list("id", "email"))
        for model in (Agent, Space, Tenant):
            self._names.update(model.objects.filter(pk__in=wanted).values_list("id", "name"))

    def name(self, subject_id: UUID | None) -> str:
        return self._names.get(subject_id, "") if subject_id else ""

    def who(self, actor_id: UUID | None, role: str, via: str) -> Who:
        if role == Role.SYSTEM:
            return Who("The reconciler", "")
        return Who(self.name(actor_id) or f"The {role}", f"as {role}, {through(via)}")

    def subject(self, kind: str, subject_id: UUID) -> Named:
        if kind == "conversation":
            return conversation(subject_id)
        if kind == "erasure":
            url = reverse("admin:erasure", args=[subject_id])
            return Named(f"Erasure {short_id(subject_id)}", url)
        return Named(self.name(subject_id) or f"{kind.capitalize()} {short_id(subject_id)}")
