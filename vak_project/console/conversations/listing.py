"""The list of conversations."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from governance.coverage import held
from lifecycle.access.actor import Permission
from lifecycle.catalog.models import Node, NodeQuerySet
from lifecycle.catalog.scopes import parse_scope
from lifecycle.conversations.summaries import summarise
from lifecycle.search.query import Hit, search
from vak_project.console import names
from vak_project.console.conversations.filters import Facets, Terms
from vak_project.console.pages import Page, errors_on
from vak_project.console.paging import Sheet, sheet_of, sheet_of_stream


class Row(NamedTuple):
    node: Node
    name: names.Named
    people: Sequence[str]
    is_held: bool
    snippet: str | None


class Conversations(Page):
    def get(self, request: HttpRequest) -> HttpResponse:
        facets = Facets(request.GET, self.actor)
        sheet = sheet_of(facets.nodes(searching=False), request.GET.get("page"))
        return self._show(facets, Terms(None, self.actor), sheet, self._rows(sheet.rows, {}))

    def post(self, request: HttpRequest) -> HttpResponse:
        facets, terms = Facets(request.POST, self.actor), Terms(request.POST, self.actor)
        if not terms.has_changed():
            return redirect(reverse("admin:conversations", query=facets.chosen))
        self.actor.require(Permission.READ_CONTENT)
        nodes = facets.nodes(searching=True)
        if terms.is_valid():
            with errors_on(terms):
                return self._show(facets, terms, *self._find(nodes, **terms.cleaned_data))
        return self._show(facets, terms, None, [])

    def _find(
        self, nodes: NodeQuerySet, words: str, person: str = ""
    ) -> tuple[Sheet[Node] | Sheet[Hit], list[Row]]:
        page = self.request.POST.get("page")
        if person:
            nodes = nodes.filter(parse_scope(f"person:{person}", actor=self.actor).nodes())
        if not words:
            sheet = sheet_of(nodes, page)
            return sheet, self._rows(sheet.rows, {})
        hits = sheet_of_stream(search(words, actor=self.actor, within=nodes), page)
        snippets = {hit.node_id: hit.snippet for hit in hits.rows}
        return hits, self._rows(list(nodes.filter(pk__in=snippets)), snippets)

    def _rows(self, nodes: list[Node], snippets: dict[UUID, str]) -> list[Row]:
        summaries = summarise(nodes, actor=self.actor)
        held_ids: set[UUID] = set()
        if self.actor.can(Permission.OVERSEE):
            covered = Node.objects.stored().filter(held(self.actor.tenant_id), pk__in=summaries)
            held_ids.update(covered.values_list("id", flat=True))
        return [
            Row(
                node,
                names.conversation(node.id, summaries[node.id].title),
                summaries[node.id].people,
                node.id in held_ids,
                snippets.get(node.id),
            )
            for node in nodes
        ]

    def _show(self, facets: Facets, terms: Terms, sheet: object, rows: list[Row]) -> HttpResponse:
        return self.show(
            "conversations/list.html",
            title="Conversations",
            facets=facets,
            terms=terms,
            sheet=sheet,
            rows=rows,
            here=reverse("admin:conversations", query=facets.chosen),
        )
