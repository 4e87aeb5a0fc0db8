"""A list of nodes with facets and a search box."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar

from django import forms
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse

from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog.models import Node, NodeQuerySet, State
from lifecycle.catalog.scopes import person_scope
from lifecycle.search.query import search
from lifecycle.tenants.models import Agent, Space
from vak_project.console.fields import identity_field, words_field
from vak_project.console.nodes.rows import Listing, found_in, page_of
from vak_project.console.pages import Page, errors_on


def facet(
    label: str, choices: Iterable[tuple[str, str]], default: str = "Any"
) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, choices=[("", default), *choices], required=False)


class Facets(forms.Form):
    """None of these is content, so they may go in a URL."""

    status = forms.ChoiceField()
    agent = forms.ChoiceField()
    space = forms.ChoiceField()

    def __init__(self, data: QueryDict, actor: Actor) -> None:
        super().__init__(data)
        self.actor = actor
        for name, model in (("agent", Agent), ("space", Space)):
            places = model.objects.filter(tenant_id=actor.tenant_id).order_by("name")
            if not actor.can(Permission.OVERSEE):
                places = places.filter(pk__in=Node.objects.visible_to(actor).values(name))
            choices = [(str(one.id), one.name) for one in places.exclude(state=State.ERASED)]
            self.fields[name] = facet(name.title(), choices)

    @property
    def chosen(self) -> dict[str, Any]:
        """What makes no sense is left out."""
        self.is_valid()
        return {name: value for name, value in self.cleaned_data.items() if value}

    def places(self) -> Q:
        given = self.chosen
        return Q(**{f"{name}_id": given[name] for name in ("agent", "space") if name in given})

    def nodes(self, *, searching: bool) -> NodeQuerySet:
        raise NotImplementedError


class Terms(forms.Form):
    """These are content. They come by POST, and go nowhere but back into the page."""

    words = words_field(required=False)
    person = identity_field("Person", required=False)

    def __init__(self, data: QueryDict | None, actor: Actor) -> None:
        super().__init__(data)
        if not actor.can(Permission.OVERSEE):
            del self.fields["person"]


class Finder(Page, ABC):
    template: ClassVar[str]
    title: ClassVar[str]

    facets: Facets
    terms: Terms

    @abstractmethod
    def make_facets(self, data: QueryDict) -> Facets: ...

    def make_terms(self, data: QueryDict | None) -> Terms:
        return Terms(data, self.actor)

    def more(self) -> dict[str, object]:
        """What else the template needs."""
        return {}

    def get(self, request: HttpRequest) -> HttpResponse:
        self.facets, self.terms = self.make_facets(request.GET), self.make_terms(None)
        return self._show(self.listed(self.facets.nodes(searching=False), request.GET.get("page")))

    def post(self, request: HttpRequest) -> HttpResponse:
        self.facets, self.terms = self.make_facets(request.POST), self.make_terms(request.POST)
        if not self.terms.has_changed():
            return redirect(self._here())
        self.actor.require(Permission.READ_CONTENT)
        nodes = self.facets.nodes(searching=True)
        if self.terms.is_valid():
            with errors_on(self.terms):
                if person := self.terms.cleaned_data.get("person"):
                    nodes = nodes.filter(person_scope(person, actor=self.actor).nodes())
                return self._show(self.find(nodes, request.POST.get("page")))
        return self._show(None)

    def listed(self, nodes: NodeQuerySet, page: str | None) -> Listing:
        return page_of(nodes, page, self.actor)

    def find(self, nodes: NodeQuerySet, page: str | None) -> Listing:
        if words := self.terms.cleaned_data["words"]:
            return found_in(search(words, actor=self.actor, within=nodes), nodes, page, self.actor)
        return self.listed(nodes, page)

    def _here(self) -> str:
        assert self.request.resolver_match
        return reverse(self.request.resolver_match.view_name, query=self.facets.chosen)

    def _show(self, listing: Listing | None) -> HttpResponse:
        return self.show(
            self.template,
            200,
            title=self.title,
            facets=self.facets,
            terms=self.terms,
            here=self._here(),
            **self.more(),
            **listing._asdict() if listing else {},
        )
