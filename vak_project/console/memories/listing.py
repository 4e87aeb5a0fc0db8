"""The list of memories and other documents, and the two queues that wait for a steward."""

from django.http import HttpRequest, HttpResponse, QueryDict

from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog.kinds import DOCUMENTS, Kind
from lifecycle.catalog.listing import all_nodes, list_nodes
from lifecycle.catalog.models import NodeQuerySet, Piece, Status
from lifecycle.catalog.scopes import narrowing
from lifecycle.documents.reading import (
    LISTS,
    DocumentKind,
    documents_waiting,
    list_documents,
    may_read,
)
from lifecycle.documents.recall import recall
from lifecycle.errors import InvalidInput
from lifecycle.pieces.bodies import Observation
from lifecycle.pieces.opening import having
from vak_project.console.nodes.finding import Facets, Finder, facet
from vak_project.console.nodes.rows import Listing, page_of, rows_of
from vak_project.console.nodes.subsets import Subset
from vak_project.pages.paging import PAGE_SIZE, sheet_of

_STATUSES = {
    "quarantined": "Quarantined",
    "flagged": "Lost a source",
    "superseded": "Superseded",
    "expired": "Expired",
    "all": "Any of those",
    # These have only a catalog entry to show.
    Status.FORGOTTEN: "Forgotten",
    Status.HIDDEN: Status.HIDDEN.label,
    "stored": "All stored",
}


class MemoryFacets(Facets):
    status = facet("Status", _STATUSES.items(), "Active")
    kind = facet("Kind", [*DocumentKind.choices, (Kind.DOCUMENT, "Any but memories")])
    field_order = ("kind",)

    def nodes(self, *, searching: bool) -> NodeQuerySet:
        status, kind = self.chosen.get("status", "active"), self.chosen.get("kind")
        if status in LISTS:
            nodes = list_documents(which=status, actor=self.actor)
        elif status == "stored":
            nodes = all_nodes(DOCUMENTS, actor=self.actor).stored()
        else:
            nodes = list_nodes(DOCUMENTS, status=Status(status), actor=self.actor)
        if kind in DOCUMENTS:
            nodes = nodes.filter(kind=kind)
        elif kind:
            pieces = Piece.objects.filter(tenant_id=self.actor.tenant_id, role=kind)
            nodes = nodes.filter(pk__in=pieces.values("node_id"))
        return nodes


def queue_sizes(actor: Actor) -> dict[str, int]:
    return documents_waiting(actor.tenant_id) if actor.can(Permission.OVERSEE) else {}


class Memories(Finder):
    template = "memories/list.html"
    title = "Memories"

    def make_facets(self, data: QueryDict) -> MemoryFacets:
        return MemoryFacets(data, self.actor)

    def more(self) -> dict[str, object]:
        return {"waiting": queue_sizes(self.actor), "is_recall": self._is_recall()}

    def listed(self, nodes: NodeQuerySet, page: str | None) -> Listing:
        return page_of(nodes, page, self.actor, self.facets.chosen.get("status", "active"))

    def find(self, nodes: NodeQuerySet, page: str | None) -> Listing:
        if not self._is_recall():
            return super().find(nodes, page)
        typed, chosen = self.terms.cleaned_data, self.facets.chosen
        kind = chosen.get("kind", DocumentKind.MEMORY)
        if kind not in DocumentKind.values:
            raise InvalidInput("A recall is of one kind of document.")
        within = typed.get("person") or None, chosen.get("agent"), self.lens.query.get("workspace")
        scopes = narrowing(*within, actor=self.actor)
        best = recall(typed["words"], kind=kind, scopes=scopes, limit=PAGE_SIZE, actor=self.actor)
        scores = {one.version.node_id: one.score for one in best}
        found = sorted(nodes.filter(pk__in=scores), key=lambda node: -scores[node.id])
        rows = rows_of(found, self.actor)
        scored = [row._replace(note=f"Score {scores[row.node.id]:.2f}") for row in rows]
        return Listing(sheet_of(found, None), scored)

    def _is_recall(self) -> bool:
        return "recall" in self.request.POST and bool(self.terms["words"].value())


class Queue(Subset):
    needs = Permission.OVERSEE
    kinds = tuple(DOCUMENTS)
    # One of the lists of documents. Its route sets this.
    which = ""

    def get(self, request: HttpRequest) -> HttpResponse:
        nodes = list_documents(which=self.which, actor=self.actor).order_by("last_activity", "id")
        sheet, rows = self.listing(nodes, self.which)
        return self.show(
            "memories/queue.html",
            title="Quarantine" if self.which == "quarantined" else "Lost a source",
            which=self.which,
            waiting=queue_sizes(self.actor),
            sheet=sheet,
            rows=rows,
            nodes=[row.node for row in rows],
        )

    def find(self, nodes: NodeQuerySet, words: str) -> Listing:
        """No search gives a quarantined version, so each that waits is opened."""
        actor = self.actor
        opened = [row.piece for row in rows_of(list(nodes), actor, which=self.which) if row.piece]
        found = [
            one.node_id
            for one in having(Observation, opened)
            if may_read(one, actor) and words.casefold() in one.body.content.casefold()
        ]
        return page_of(nodes.filter(pk__in=found), self.page, actor, self.which)
