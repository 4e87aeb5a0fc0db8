"""The lists of artifacts, files and checkpoints."""

from collections.abc import Iterator
from itertools import islice

from django import forms
from django.db.models import Case, Exists, OuterRef, Q, Value, When
from django.http import QueryDict

from lifecycle.access.actor import Actor
from lifecycle.artifacts.models import Share, SpaceShare
from lifecycle.artifacts.reading import opened_artifacts
from lifecycle.catalog.kinds import KINDS, Kind
from lifecycle.catalog.listing import all_nodes, list_nodes
from lifecycle.catalog.models import NodeQuerySet, Piece, Status
from lifecycle.search.query import Hit, search
from vak_project.console.fields import private_input
from vak_project.console.nodes.finding import Facets, Finder, Terms, facet
from vak_project.console.nodes.rows import Listing, flagged_pieces, found_in

_OPEN_AT_ONCE = 100
_STATUSES: dict[str, tuple[Status, ...]] = {
    Kind.ARTIFACT: (Status.TRASHED, Status.HIDDEN),
    Kind.FILE: (Status.TRASHED, Status.HIDDEN, Status.PAST),
    Kind.CHECKPOINT: (Status.PAST,),
}
_AUDIENCES = {"private": "Private", "shared": "Shared", "published": "Published"}


def _audience() -> Case:
    published = Piece.objects.filter(pk=OuterRef("artifact__published_key_id"), hidden=False)
    explicit = Exists(Share.objects.filter(content_object=OuterRef("pk")))
    of_space = Exists(SpaceShare.objects.filter(content_object=OuterRef("space_id")))
    return Case(
        When(Exists(published), then=Value("published")),
        When(Q(explicit) | Q(of_space, artifact__inherits=True), then=Value("shared")),
        default=Value("private"),
    )


class LibraryFacets(Facets):
    audience = facet("Audience", _AUDIENCES.items())
    sharing = facet("Sharing", [("inherited", "Inherited"), ("broken", "Inheritance broken")])
    field_order = ("audience", "sharing")

    def __init__(self, data: QueryDict, actor: Actor, kind: str) -> None:
        super().__init__(data, actor)
        self._kind = kind
        flagged = [] if kind == Kind.CHECKPOINT else [("flagged", "Lost a source")]
        statuses = [(one.value, one.label) for one in (*_STATUSES[kind], Status.ERASING)]
        choices = [*flagged, *statuses, ("stored", "All stored")]
        self.fields["status"] = facet("Status", choices, "Current")
        if kind != Kind.ARTIFACT:
            del self.fields["audience"], self.fields["sharing"]

    def nodes(self, *, searching: bool) -> NodeQuerySet:
        kinds, status = [self._kind], self.chosen.get("status")
        if status == "stored":
            nodes = all_nodes(kinds, actor=self.actor).stored()
        elif status == "flagged":
            flagged = flagged_pieces().filter(node=OuterRef("pk"))
            nodes = list_nodes(kinds, actor=self.actor).filter(Exists(flagged))
        else:
            nodes = list_nodes(kinds, status=Status(status) if status else None, actor=self.actor)
        if self._kind == Kind.ARTIFACT:
            nodes = nodes.annotate(audience=_audience())
        if audience := self.chosen.get("audience"):
            nodes = nodes.filter(Q(audience=audience))
        if sharing := self.chosen.get("sharing"):
            nodes = nodes.filter(artifact__inherits=sharing == "inherited")
        return nodes


class Shelf(Finder):
    template = "library/list.html"
    title = "Library"
    # Its route sets this.
    kind: str = Kind.ARTIFACT

    def make_facets(self, data: QueryDict) -> LibraryFacets:
        return LibraryFacets(data, self.actor, self.kind)

    def more(self) -> dict[str, object]:
        return {"kind": self.kind, "plural": KINDS[self.kind].plural}


class ArtifactTerms(Terms):
    """An artifact's kind is whatever its writer called it, so it is content."""

    kind = forms.CharField(required=False, max_length=50, widget=private_input("Such as report"))


class Artifacts(Shelf):
    sorts = {**Finder.sorts, "audience": "audience"}

    def make_terms(self, data: QueryDict | None) -> ArtifactTerms:
        return ArtifactTerms(data, self.actor)

    def find(self, nodes: NodeQuerySet, page: str | None) -> Listing:
        words, kind = (self.terms.cleaned_data[name] for name in ("words", "kind"))
        if not kind:
            return super().find(nodes, page)
        every = (Hit(one, None, "") for one in nodes.values_list("id", flat=True))
        hits = search(words, actor=self.actor, within=nodes) if words else every
        return found_in(self._of_kind(hits, nodes, kind), nodes, page, self.actor)

    def _of_kind(self, hits: Iterator[Hit], nodes: NodeQuerySet, kind: str) -> Iterator[Hit]:
        while batch := {hit.node_id: hit for hit in islice(hits, _OPEN_AT_ONCE)}:
            for work in opened_artifacts(list(nodes.filter(pk__in=batch)), actor=self.actor):
                if work.latest.body.artifact_kind.casefold() == kind.casefold():
                    yield batch[work.node.id]
