"""One node's page, and the Lifecycle and Receipts tabs that every kind has."""

from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Generic, TypeVar
from uuid import UUID

from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from erasure.models import ErasureRequest
from erasure.requests import list_requests
from governance.coverage import holds_on
from governance.holds import may_know_of_holds
from lifecycle.access.actor import Actor, Permission
from lifecycle.audit.log import records
from lifecycle.catalog.kinds import TRACKED, Kind
from lifecycle.catalog.models import Node, Participant, State
from lifecycle.catalog.nodes import get_node, require_control
from lifecycle.catalog.scopes import ScopeKind, node_scope, scope_of
from lifecycle.errors import Gone, NotAllowed, NotFound
from lifecycle.keystore.keys import refuse_if_erased
from reconciler.plan import pending_plan
from vak_project.console import names
from vak_project.console.erasures.rows import describe_requests
from vak_project.console.holds.rows import holds_by_id
from vak_project.console.nodes.rows import rows_of
from vak_project.console.operating import audit
from vak_project.console.pages import Page
from vak_project.console.plans import steps_of
from vak_project.console.refusals import why_gone
from vak_project.console.retention.inheritance import chain_of
from vak_project.pages.paging import sheet_of

Content = TypeVar("Content")

_FIRST_TAB: dict[str, str] = {
    Kind.CONVERSATION: "Transcript",
    Kind.ARTIFACT: "Versions",
    Kind.CHECKPOINT: "Files",
    **dict.fromkeys(TRACKED, "Details"),
}


class Tab(Page):
    # Its route sets this.
    kind: str = Kind.CONVERSATION

    def node(self, node_id: UUID) -> Node:
        scope = node_scope(ScopeKind(self.kind), node_id, actor=self.actor)
        return get_node(scope.id, actor=self.actor)

    def show_tab(
        self, template: str, node: Node, status: int = 200, **context: object
    ) -> HttpResponse:
        (row,) = rows_of([node], self.actor)
        try:
            refuse_if_erased([node.id])
            require_control(node.id, actor=self.actor)
        except Gone as gone:
            context |= why_gone(gone, self.actor)
        except NotAllowed as refusal:
            context["no_control"] = str(refusal)
        if node.state != State.ERASED and may_know_of_holds(self.actor):
            is_known = row.is_held is not None
            context["is_held"] = row.is_held if is_known else holds_on(node.tenant_id, [node.id])
        return self.show(
            template,
            status,
            # A window's title ends up in the browser's history, so it has no content.
            title=names.node(node.kind, node.id).label,
            own=row,
            node=node,
            is_tracked=node.kind in TRACKED,
            among=names.list_of(node.kind),
            tabs=self._tabs(node, controls=not context.keys() & {"gone", "no_control"}),
            **context,
        )

    def _tabs(self, node: Node, *, controls: bool) -> list[names.Named]:
        can, kind = self.actor.can, node.kind
        tabs = (
            ("", _FIRST_TAB.get(kind, "Content"), can(Permission.READ_CONTENT) or kind in TRACKED),
            (
                "_sharing",
                "Sharing",
                kind == Kind.ARTIFACT and controls and can(Permission.ORGANISE),
            ),
            ("_forensics", "Forensics", kind == Kind.CONVERSATION and can(Permission.OVERSEE)),
            ("_lineage", "Lineage", True),
            ("_lifecycle", "Lifecycle", True),
            ("_receipts", "Receipts", True),
        )
        return [
            names.Named(label, reverse(f"admin:{kind}{route}", args=[node.id]))
            for route, label, is_offered in tabs
            if is_offered
        ]


class ContentTab(Tab, ABC, Generic[Content]):
    """The first tab of anything but a conversation. What is hidden or gone says why."""

    @abstractmethod
    def open(self, node_id: UUID) -> Content: ...

    @abstractmethod
    def show_content(self, node: Node, opened: Content) -> HttpResponse: ...

    def get(self, request: HttpRequest, node_id: UUID) -> HttpResponse:
        node, opened = self.node(node_id), None
        if not (self.actor.can(Permission.READ_CONTENT) or node.kind in TRACKED):
            return redirect(f"admin:{node.kind}_lifecycle", node_id)
        with suppress(NotFound, Gone):
            opened = self.open(node_id)
        if opened is None:
            status = 410 if node.state == State.ERASED else 200
            return self.show_tab("nodes/closed.html", node, status)
        return self.show_content(node, opened)

    def number(self, name: str) -> int | None:
        """A version's number, from the address."""
        text = self.request.GET.get(name, "")
        return int(text) if text.isdecimal() and len(text) < 10 else None


class History(Tab):
    def get(self, request: HttpRequest, node_id: UUID) -> HttpResponse:
        actor, node = self.actor, self.node(node_id)
        stored = [] if node.state == State.ERASED else [node_id]
        chain = chain_of(scope_of(node), actor) if stored else None
        if not actor.can(Permission.OVERSEE):
            return self.show_tab("nodes/lifecycle.html", node, chain=chain)
        requests = list_requests(actor=actor).filter(scope_id=node_id).values_list("id", flat=True)
        changes = records(actor=actor).filter(subject_id__in=[node_id, *requests])
        changes = changes.exclude(event__in=audit.NO_TRANSITION)
        sheet = sheet_of(changes, request.GET.get("page"))
        subjects = (node_id, node.erasure_id)
        return self.show_tab(
            "nodes/lifecycle.html",
            node,
            chain=chain,
            holds=holds_by_id(holds_on(actor.tenant_id, stored), actor),
            steps=steps_of(a for a in pending_plan(actor=actor) if a.subject_id in subjects),
            sheet=sheet,
            lines=audit.describe(sheet.rows, actor),
        )


def erasures_of(node_ids: list[UUID], actor: Actor) -> QuerySet[ErasureRequest]:
    """The requests for these nodes, and those that took one or a part of one."""
    whole = Node.objects.filter(pk__in=node_ids).values("erasure_id")
    parts = Participant.objects.filter(node_id__in=node_ids).values("erasure_id")
    return list_requests(actor=actor).filter(
        Q(scope_id__in=node_ids) | Q(pk__in=whole) | Q(pk__in=parts)
    )


class Receipts(Tab):
    def get(self, request: HttpRequest, node_id: UUID) -> HttpResponse:
        node = self.node(node_id)
        sheet = sheet_of(erasures_of([node.id], self.actor), request.GET.get("page"))
        rows = describe_requests(sheet.rows, self.actor)
        return self.show_tab("nodes/receipts.html", node, sheet=sheet, rows=rows)
