"""A list of rows that aren't nodes, with a search box for their ids and names."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar
from uuid import UUID

from django import forms
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse

from lifecycle.tenants.models import LONGEST_NAME
from vak_project.console.fields import private_input
from vak_project.console.pages import Page
from vak_project.console.sorting import UNSORTED, Rows


class Lookup(forms.Form):
    """Someone may type a person's name here, so it comes by POST like any search."""

    words = forms.CharField(required=False, max_length=LONGEST_NAME)


class Table(Page, ABC):
    # The fields in which the search box looks, and what it calls them.
    searches: ClassVar[tuple[str, ...]] = ("id",)
    searches_for: ClassVar[str] = "An id, or its end"

    @abstractmethod
    def get(self, request: HttpRequest) -> HttpResponse: ...

    def post(self, request: HttpRequest) -> HttpResponse:
        return self.get(request)

    @property
    def page(self) -> str | None:
        return (self.request.POST or self.request.GET).get("page")

    def arranged(self, rows: Rows) -> Rows:
        """Those that match the search, in the chosen order."""
        if (terms := self._terms()).is_bound:
            if not terms.is_valid():
                return rows.none()
            words = terms.cleaned_data["words"]
            anywhere = {f"{field}__icontains": words for field in self.searches}
            sealed = self.sealed_texts(rows)
            found = [pk for pk, text in sealed if words.casefold() in text.casefold()]
            rows = rows.filter(Q(**anywhere, pk__in=found, _connector=Q.OR))
        return self.sorting.apply(rows)

    def sealed_texts(self, rows: QuerySet[Any]) -> Iterable[tuple[UUID, str]]:
        """What else the search box looks in, as far as this user may read it."""
        return ()

    def show(self, template: str, status: int = 200, **context: object) -> HttpResponse:
        terms = self._terms()
        if terms.is_bound:
            # A heading is a link, which would lose the search.
            context["sorting"] = UNSORTED
        return super().show(template, status, terms=terms, **context)

    def _terms(self) -> Lookup:
        terms = Lookup(self.request.POST if self.request.POST.get("words") else None)
        terms.fields["words"].widget = private_input(self.searches_for)
        return terms
