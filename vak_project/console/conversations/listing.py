"""The list of conversations."""

from django.http import QueryDict

from vak_project.console.conversations.filters import ConversationFacets, as_filter
from vak_project.console.nodes.finding import Finder


class Conversations(Finder):
    template = "conversations/list.html"
    title = "Conversations"

    def make_facets(self, data: QueryDict) -> ConversationFacets:
        return ConversationFacets(data, self.actor)

    def more(self) -> dict[str, object]:
        return {"as_filter": as_filter(self.facets, self.terms, self.lens)}
