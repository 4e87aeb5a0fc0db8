"""One conversation: its Transcript, Lifecycle and Receipts tabs."""

from uuid import UUID

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from erasure.requests import list_requests
from governance.coverage import holds_on
from governance.holds import may_know_of_holds
from lifecycle.access.actor import Permission
from lifecycle.audit.log import records
from lifecycle.catalog.models import Node, Participant, State
from lifecycle.catalog.nodes import get_node, require_control
from lifecycle.catalog.scopes import Scope, ScopeKind, conversation_scope
from lifecycle.conversations.details import read_details
from lifecycle.conversations.opening import open_for_reading
from lifecycle.conversations.summaries import summarise
from lifecycle.errors import Gone, NotAllowed
from lifecycle.keystore.keys import refuse_if_erased
from reconciler.plan import pending_plan
from vak_project.console import names
from vak_project.console.conversations.transcript import block, read_lines
from vak_project.console.erasures.rows import describe_requests
from vak_project.console.holds.rows import holds_by_id
from vak_project.console.operating import audit
from vak_project.console.pages import Page
from vak_project.console.paging import sheet_of
from vak_project.console.plans import steps_of
from vak_project.console.refusals import why_gone
from vak_project.console.retention.inheritance import chain_of

MESSAGES_A_PAGE = 100


class Tab(Page):
    def node(self, node_id: UUID) -> Node:
        """An export bundle is a node too, but no conversation."""
        return get_node(conversation_scope(node_id, actor=self.actor).id, actor=self.actor)

    def show_tab(self, tab: str, node: Node, status: int = 200, **context: object) -> HttpResponse:
        summary = summarise([node], actor=self.actor)[node.id]
        try:
            refuse_if_erased([node.id])
            require_control(node.id, actor=self.actor)
        except Gone as gone:
            context |= why_gone(gone, self.actor)
        except NotAllowed as refusal:
            context["no_control"] = str(refusal)
        if node.state != State.ERASED and may_know_of_holds(self.actor):
            context["is_held"] = bool(holds_on(self.actor.tenant_id, [node.id]))
        return self.show(
            f"conversations/{tab}.html",
            status,
            # A window's title ends up in the browser's history, so it has no content.
            title=names.conversation(node.id).label,
            heading=names.conversation(node.id, summary.title).label,
            people=summary.people,
            node=node,
            tab=tab,
            **context,
        )


class Transcript(Tab):
    def get(self, request: HttpRequest, node_id: UUID) -> HttpResponse:
        node = self.node(node_id)
        if not self.actor.can(Permission.READ_CONTENT):
            return redirect("admin:conversation_lifecycle", node_id)
        if not node.is_readable:
            return self.show_tab("transcript", node, 410 if node.state == State.ERASED else 200)
        conversation = open_for_reading(node_id, actor=self.actor)
        sheet = sheet_of(range(conversation.length), request.GET.get("page"), MESSAGES_A_PAGE)
        agent = node.agent.name if node.agent else "Assistant"
        details = read_details(conversation)
        labels = {"metadata": "Metadata", "source": "Other imported fields"}
        return self.show_tab(
            "transcript",
            node,
            sheet=sheet,
            lines=list(read_lines(conversation, sheet.rows, agent)),
            details=[block(details[key], labels[key]) for key in labels if details.get(key)],
        )


class History(Tab):
    def get(self, request: HttpRequest, node_id: UUID) -> HttpResponse:
        actor, node = self.actor, self.node(node_id)
        stored = [] if node.state == State.ERASED else [node_id]
        chain = chain_of(Scope(ScopeKind.CONVERSATION, node_id), actor) if stored else None
        if not actor.can(Permission.OVERSEE):
            return self.show_tab("lifecycle", node, chain=chain)
        requests = list_requests(actor=actor).filter(scope_id=node_id).values_list("id", flat=True)
        changes = records(actor=actor).filter(subject_id__in=[node_id, *requests])
        changes = changes.exclude(event__in=audit.NO_TRANSITION)
        sheet = sheet_of(changes, request.GET.get("page"))
        subjects = (node_id, node.erasure_id)
        return self.show_tab(
            "lifecycle",
            node,
            chain=chain,
            holds=holds_by_id(holds_on(actor.tenant_id, stored), actor),
            steps=steps_of(a for a in pending_plan(actor=actor) if a.subject_id in subjects),
            sheet=sheet,
            lines=audit.describe(sheet.rows, actor),
        )


class Receipts(Tab):
    def get(self, request: HttpRequest, node_id: UUID) -> HttpResponse:
        node = self.node(node_id)
        of_parts = Participant.objects.filter(node=node).values("erasure_id")
        own = list_requests(actor=self.actor).filter(
            Q(scope_id=node_id) | Q(pk=node.erasure_id) | Q(pk__in=of_parts)
        )
        sheet = sheet_of(own, request.GET.get("page"))
        rows = describe_requests(sheet.rows, self.actor)
        return self.show_tab("receipts", node, sheet=sheet, rows=rows)
