"""One item of any kind, or else why it can't be opened."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse, HttpResponseBase

from erasure.models import OPEN
from erasure.requests import can_cancel, list_requests
from governance.retention.labels import effective_policy, list_labels
from governance.retention.rules import class_of_kind
from lifecycle.access.actor import Actor
from lifecycle.catalog.kinds import DOCUMENTS, TRACKED, Kind
from lifecycle.catalog.models import Edge, Node, Status
from lifecycle.catalog.nodes import get_stored_node, require_control
from lifecycle.catalog.scopes import scope_of
from lifecycle.conversations.opening import open_for_reading
from lifecycle.documents.reading import get_document
from lifecycle.errors import NotAllowed
from lifecycle.objects.uploads import get_file
from lifecycle.people.links import with_linked
from lifecycle.tracked.executions import STREAMS, outputs_of
from lifecycle.tracked.items import get_item
from lifecycle.tracked.kinds import MODEL_OF
from vak_project.downloads import upload_response
from vak_project.member.cards import cards
from vak_project.member.library import artifact_facts
from vak_project.member.pages import Page
from vak_project.pages.paging import sheet_of
from vak_project.pages.transcript import block, read_lines

Facts = dict[str, Any]
_MESSAGES_A_PAGE = 100
_SECTIONS: dict[str, str] = {
    Kind.CONVERSATION: "home",
    **dict.fromkeys(DOCUMENTS, "memories"),
    **dict.fromkeys((Kind.FILE, Kind.ARTIFACT), "library"),
    **dict.fromkeys(TRACKED, "activity"),
}
_CLOSED = (
    Status.TRASHED,
    Status.FORGOTTEN,
    Status.ERASING,
    Status.HIDDEN,
    Status.PAST,
    Status.QUARANTINED,
)


def _conversation(node: Node, request: HttpRequest, actor: Actor) -> Facts:
    """A guest sees neither other people's identities, nor the agent's instructions and tools."""
    conversation = open_for_reading(node.id, actor=actor)
    sheet = sheet_of(range(conversation.length), request.GET.get("page"), _MESSAGES_A_PAGE)
    own = with_linked([*filter(None, [actor.person_id])])
    lines = []
    agent = node.agent.name if node.agent else "Assistant"
    for line in read_lines(conversation, sheet.rows, agent, spoken_only=not actor.login_id):
        if line.side == "person" and line.person_id in own:
            lines.append(line._replace(speaker="You"))
        elif line.side == "person":
            lines.append(
                line._replace(
                    side="other", speaker=line.speaker if actor.login_id else "Someone else"
                )
            )
        else:
            lines.append(line)
    return {"sheet": sheet, "lines": lines}


def _document(node: Node, request: HttpRequest, actor: Actor) -> Facts:
    return {"version": get_document(node.id, actor=actor).shown}


def _file(node: Node, request: HttpRequest, actor: Actor) -> Facts:
    piece = get_file(node.id, actor=actor).piece
    return {
        "version": piece,
        "text": block(text) if (text := piece.body.own_text(piece.read)) else None,
    }


def _tracked(node: Node, request: HttpRequest, actor: Actor) -> Facts:
    item = get_item(MODEL_OF[node.kind], node.id, actor=actor)
    streams = (one for one in outputs_of(item) if one.body.stream in STREAMS)
    outputs = [
        block(text, one.body.name) for one in streams if (text := one.body.own_text(one.read))
    ]
    return {"item": item.row, "said": item.said and item.said.body, "outputs": outputs}


_PAGES: dict[str, tuple[str, Callable[[Node, HttpRequest, Actor], Facts]]] = {
    Kind.CONVERSATION: ("conversation.html", _conversation),
    **dict.fromkeys(DOCUMENTS, ("memory.html", _document)),
    Kind.FILE: ("file.html", _file),
    Kind.ARTIFACT: ("artifact.html", artifact_facts),
    **dict.fromkeys(TRACKED, ("tracked.html", _tracked)),
}


def controls(node: Node, actor: Actor) -> bool:
    try:
        require_control(node.id, actor=actor)
    except NotAllowed:
        return False
    return True


class Item(Page):
    def get(self, request: HttpRequest, node_id: UUID) -> HttpResponse:
        actor, node = self.actor, get_stored_node(node_id, actor=self.actor)
        self.section = _SECTIONS[node.kind]
        waiting = list_requests(actor=actor).filter(scope_id=node_id, status__in=OPEN).first()
        sources = Node.objects.visible_to(actor).filter(
            pk__in=Edge.objects.filter(node=node).values("source_id")
        )
        facts: Facts = {
            "card": (card := cards([node], actor)[0]),
            "node": node,
            "controls": controls(node, actor),
            "waiting": waiting,
            "can_cancel": waiting and can_cancel(waiting, actor=actor),
            "sources": cards(
                list(sources.exclude(pk=node_id).with_status().select_related("agent")[:20]), actor
            ),
        }
        if node.status in _CLOSED:
            return self.show("closed.html", title="Why is this gone?", **facts)
        policy = effective_policy(scope_of(node), actor=actor)
        rule_class, names = (
            class_of_kind(node.kind),
            {one.id: one.name for one in list_labels(actor=actor)},
        )
        own = [
            step.label_id
            for step in policy.in_force
            if rule_class in step.rules and step.label_id != actor.tenant_id
        ]
        template, read = _PAGES[node.kind]
        facts |= {
            "labels": [names[one] for one in own],
            "policy": policy.policies[rule_class],
            **read(node, request, actor),
        }
        # A window's title ends up in the browser's history, so it has no content.
        return self.show(template, title=card.noun.capitalize(), **facts)


class Download(Page):
    def get(self, request: HttpRequest, node_id: UUID) -> HttpResponseBase:
        return upload_response(get_file(node_id, actor=self.actor).piece)
