"""Nodes as the entries of a member's lists, in plain words."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple
from uuid import UUID

from django.urls import reverse

from governance.coverage import covering
from governance.holds import may_know_of_holds
from lifecycle import clock
from lifecycle.access.actor import Actor
from lifecycle.catalog.kinds import Kind, noun
from lifecycle.catalog.models import Node, State
from vak_project.pages.headlines import headlines

_NOUNS: dict[str, str] = {
    Kind.ARTIFACT: "piece of work",
    Kind.DOCUMENT: "note",
    Kind.INBOX_ENTRY: "message for you",
    Kind.DELIVERY: "sent message",
    Kind.COMMITMENT: "promise",
    Kind.EXECUTION: "command",
    Kind.ENVIRONMENT: "workspace",
}


class Card(NamedTuple):
    node: Node
    title: str
    url: str
    noun: str
    # Only if they may be told.
    is_held: bool
    snippet: str

    @property
    def days_left(self) -> int | None:
        """In the trash. It is 0 on the last day, and after it."""
        due_at = self.node.due_at
        if self.node.state != State.TRASHED or due_at is None:
            return None
        return max(round((due_at - clock.now()).total_seconds() / 86400), 0)


def plain_noun(kind: str) -> str:
    return _NOUNS.get(kind, noun(kind))


def url_of(node: Node) -> str:
    return reverse("member:item", args=[node.id])


def cards(
    nodes: Sequence[Node], actor: Actor, snippets: Mapping[UUID, str] | None = None
) -> list[Card]:
    heads = headlines(nodes, actor)
    trashed = [node.id for node in nodes if node.state == State.TRASHED]
    held = covering(actor.tenant_id, trashed) if trashed and may_know_of_holds(actor) else {}
    return [
        Card(
            node,
            heads[node.id].title
            or f"{plain_noun(node.kind).capitalize()} from {node.created_at:%-d %B %Y}",
            url_of(node),
            plain_noun(node.kind),
            node.id in held,
            (snippets or {}).get(node.id, ""),
        )
        for node in nodes
    ]
