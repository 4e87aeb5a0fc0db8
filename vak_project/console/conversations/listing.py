"""The list of conversations."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from lifecycle.access.actor import Permission
from lifecycle.catalog.models import NodeQuerySet
from lifecycle.catalog.scopes import person_scope
from lifecycle.search.query import search
from vak_project.console.conversations.filters import Facets, Terms, as_filter
from vak_project.console.conversations.rows import Listing, found_in, page_of
from vak_project.console.pages import Page, errors_on


class Conversations(Page):
    def get(self, request: HttpRequest) -> HttpResponse:
        facets = Facets(request.GET, self.actor)
        listing = page_of(facets.nodes(searching=False), request.GET.get("page"), self.actor)
        return self._show(facets, Terms(None, self.actor), listing)

    def post(self, request: HttpRequest) -> HttpResponse:
        facets, terms = Facets(request.POST, self.actor), Terms(request.POST, self.actor)
        if not terms.has_changed():
            return redirect(reverse("admin:conversations", query=facets.chosen))
        self.actor.require(Permission.READ_CONTENT)
        nodes = facets.nodes(searching=True)
        if terms.is_valid():
            with errors_on(terms):
                return self._show(facets, terms, self._find(nodes, **terms.cleaned_data))
        return self._show(facets, terms, None)

    def _find(self, nodes: NodeQuerySet, words: str, person: str = "") -> Listing:
        page, actor = self.request.POST.get("page"), self.actor
        if person:
            nodes = nodes.filter(person_scope(person, actor=actor).nodes())
        if not words:
            return page_of(nodes, page, actor)
        return found_in(search(words, actor=actor, within=nodes), nodes, page, actor)

    def _show(self, facets: Facets, terms: Terms, listing: Listing | None) -> HttpResponse:
        return self.show(
            "conversations/list.html",
            title="Conversations",
            facets=facets,
            terms=terms,
            here=reverse("admin:conversations", query=facets.chosen),
            as_filter=as_filter(facets, terms),
            **listing._asdict() if listing else {},
        )
