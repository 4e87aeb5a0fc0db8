"""The lists of conversations, memories, the library and the trash, and searching them."""

from contextlib import suppress
from typing import ClassVar

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from governance.own import TRASHABLE, own_nodes, person_of
from lifecycle.catalog.kinds import Kind
from lifecycle.catalog.listing import all_nodes, list_nodes
from lifecycle.catalog.models import Node, NodeQuerySet, State, Status
from lifecycle.documents.reading import list_documents
from lifecycle.errors import InvalidInput, NotFound
from lifecycle.ids import parse_id
from lifecycle.search.query import search
from lifecycle.tracked.items import list_items
from lifecycle.tracked.models import InboxEntry, InboxState
from vak_project.member.cards import cards
from vak_project.member.pages import Page
from vak_project.pages.paging import sheet_of, sheet_of_stream


class List(Page):
    title: ClassVar[str]
    # The other views of it, by the value of `show`. The first is the default.
    views: ClassVar[dict[str, str]] = {}

    def nodes(self, show: str) -> NodeQuerySet:
        raise NotImplementedError

    def more(self) -> dict[str, object]:
        return {}

    def get(self, request: HttpRequest) -> HttpResponse:
        show = request.GET.get("show", "")
        show = show if show in self.views else ""
        sheet = sheet_of(self.nodes(show), request.GET.get("page"))
        return self.show(
            f"{self.section}.html",
            200,
            title=self.title,
            views=self.views,
            show=show,
            sheet=sheet,
            cards=cards(sheet.rows, self.actor),
            **self.more(),
        )


class Conversations(List):
    section, title = "home", "Your conversations"
    views = {"": "Current", "archived": "Archived"}

    def nodes(self, show: str) -> NodeQuerySet:
        return list_nodes(status=Status.ARCHIVED if show else None, actor=self.actor)

    def more(self) -> dict[str, object]:
        return {"unread": list_items(InboxEntry, InboxState.UNREAD, actor=self.actor).count()}


class Memories(List):
    section, title = "memories", "What is remembered about you"

    def nodes(self, show: str) -> NodeQuerySet:
        return list_documents(actor=self.actor)


class Library(List):
    section, title = "library", "Your library"
    views = {"": "All", "own": "Yours", "shared": "Shared with you", "files": "Files"}

    def nodes(self, show: str) -> NodeQuerySet:
        own, work = Q(person_id__among=person_of(self.actor).ids()), Q(kind=Kind.ARTIFACT)
        wanted = {"own": work & own, "shared": work & ~own, "files": ~work}.get(show, Q())
        return list_nodes([Kind.ARTIFACT, Kind.FILE], actor=self.actor).filter(wanted)


class Trash(List):
    section, title = "trash", "Trash"

    def nodes(self, show: str) -> NodeQuerySet:
        own = own_nodes(actor=self.actor).filter(
            Q(erasure_id=None) | Q(expired=True), state=State.TRASHED
        )
        return (
            all_nodes(TRASHABLE, actor=self.actor)
            .filter(pk__in=own.values("pk"))
            .order_by("-trashed_at", "-id")
        )


class Search(Page):
    """The words are content, so they come by POST."""

    def get(self, request: HttpRequest) -> HttpResponse:
        return self.show("search.html", title="Search")

    def post(self, request: HttpRequest) -> HttpResponse:
        words, actor = request.POST.get("words", ""), self.actor
        with suppress(NotFound):  # An id leads to its item, or to why that is gone.
            for node in Node.objects.visible_to(actor).filter(pk=parse_id(words.strip())):
                return redirect("member:item", node.id)
        try:
            sheet = sheet_of_stream(search(words, actor=actor), request.POST.get("page"))
        except InvalidInput as error:
            return self.show("search.html", 400, title="Search", words=words, problem=str(error))
        snippets = {hit.node_id: hit.snippet for hit in sheet.rows}
        found = (
            Node.objects.filter(id__among=snippets)
            .with_status()
            .select_related("agent")
            .order_by("-last_activity")
        )
        return self.show(
            "search.html",
            title="Search",
            words=words,
            sheet=sheet,
            cards=cards(list(found), actor, snippets),
        )
