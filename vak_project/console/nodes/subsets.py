"""A list of some nodes, such as those that fall due or that an erasure takes."""

from abc import ABC
from collections.abc import Mapping
from typing import ClassVar

from lifecycle.access.actor import Permission
from lifecycle.catalog.kinds import CONTENT, noun
from lifecycle.catalog.models import NodeQuerySet
from lifecycle.search.query import search
from vak_project.console.nodes.finding import Finder
from vak_project.console.nodes.rows import Listing, found_in, page_of
from vak_project.console.pages import errors_on
from vak_project.console.tables import Facet, Table, by_agent, by_field

_SHORT_ID = 8


class Subset(Table, ABC):
    searches_for = "Words in it, or its id"
    sorts: ClassVar[Mapping[str, str]] = Finder.sorts
    kinds: ClassVar[tuple[str, ...]] = tuple(CONTENT)

    def facets(self) -> Mapping[str, Facet]:
        kinds = by_field("Kind", "kind", [(one, noun(one).capitalize()) for one in self.kinds])
        agents = {"agent": by_agent(self.actor)} if self.actor.can(Permission.OVERSEE) else {}
        return ({"kind": kinds} if self.kinds[1:] else {}) | agents

    def listing(self, nodes: NodeQuerySet, which: str = "all") -> Listing:
        nodes = self.narrowed(nodes)
        named = self.sorting.apply(self.matching(nodes))
        if self._is_for_words() and not named.exists():
            with errors_on(self.terms):
                return self.find(nodes, self.terms.cleaned_data["words"])
        return page_of(named, self.page, self.actor, which)

    def find(self, nodes: NodeQuerySet, words: str) -> Listing:
        return found_in(search(words, actor=self.actor, within=nodes), nodes, self.page, self.actor)

    def matching(self, rows: NodeQuerySet) -> NodeQuerySet:  # type: ignore[override]
        """A short word could be part of any id."""
        if not self.terms.is_valid():
            return super().matching(rows)
        end = self.terms.cleaned_data["words"].replace("-", "")[-_SHORT_ID:]
        is_id = len(end) == _SHORT_ID
        return rows.filter(id__iendswith=end) if is_id else rows.none()

    def _is_for_words(self) -> bool:
        return self.terms.is_valid() and self.actor.can(Permission.READ_CONTENT)
