"""Reading documents, their versions and their status."""

from collections.abc import Collection, Sequence
from typing import NamedTuple
from uuid import UUID

from django.db import models
from django.db.models import Count, Exists, OuterRef, Q

from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog.kinds import DOCUMENTS, Kind, ref
from lifecycle.catalog.listing import all_nodes
from lifecycle.catalog.models import Lost, Node, NodeQuerySet, Piece, PieceStatus
from lifecycle.catalog.nodes import NO_SUCH_NODE
from lifecycle.catalog.scopes import Scope
from lifecycle.errors import NotFound
from lifecycle.pieces.bodies import Observation
from lifecycle.pieces.history import Step, history_of
from lifecycle.pieces.opening import Opened, having, open_listed, open_node

Version = Opened[Observation]


class DocumentKind(models.TextChoices):
    MEMORY = "memory"
    ENTITY = "entity"
    SKILL = "skill"
    PROMPT_LAYER = "prompt_layer"
    PRESENTATION_PACK = "presentation_pack"
    STORE_ITEM = "store_item"


class Standing(models.TextChoices):
    """A document's status, or a version's."""

    ACTIVE = "active"
    QUARANTINED = "quarantined"
    AMENDED = "amended"
    SUPERSEDED = "superseded"
    EXPIRED = "expired"
    REJECTED = "rejected"
    DELETED = "deleted"


# What a list can be narrowed to. `flagged` is active, with a source that was erased.
LISTS = ("active", "quarantined", "flagged", "superseded", "expired", "all")
_LAST = (PieceStatus.ACTIVE, PieceStatus.SUPERSEDED)


class Document(NamedTuple):
    node: Node
    # Oldest first, with those that are quarantined or no longer current.
    versions: list[Version]

    @property
    def shown(self) -> Version:
        """The current version, or else the last that was, or else one in quarantine."""
        return max(
            self.versions,
            key=lambda v: (
                v.is_showing,
                v.status in _LAST,
                v.status == PieceStatus.QUARANTINED,
                v.number,
            ),
        )

    def listed(self, which: str) -> Version:
        """The version that put it on this one of the LISTS."""
        return self.pending if which == "quarantined" and self.pending else self.shown

    @property
    def pending(self) -> Version | None:
        """The newest version that waits in quarantine."""
        waiting = [one for one in self.versions if standing(one) is Standing.QUARANTINED]
        return waiting[-1] if waiting else None


def standing(version: Version) -> Standing:
    if version.status in (PieceStatus.REJECTED, PieceStatus.AMENDED):
        return Standing(version.status)
    if version.is_current:
        return Standing.ACTIVE if version.is_showing else Standing.QUARANTINED
    if version.status == PieceStatus.SUPERSEDED:
        return Standing.SUPERSEDED
    return Standing.EXPIRED


def may_read(version: Version, actor: Actor) -> bool:
    """What was never let through is for stewards' eyes only, since it may be a planted order."""
    is_withheld = version.status in (PieceStatus.QUARANTINED, PieceStatus.REJECTED)
    return not is_withheld or actor.can(Permission.REVIEW_CONTENT)


def ref_of(version: Version) -> str:
    return ref(version.kind, version.node_id)


def get_document(
    node_id: UUID, kinds: Collection[str] = DOCUMENTS, *, writing: bool = False, actor: Actor
) -> Document:
    node, pieces = open_node(node_id, kinds, writing=writing, actor=actor)
    if not list_documents(which="all", actor=actor).filter(pk=node_id).exists():
        raise NotFound(NO_SUCH_NODE)
    return Document(node, having(Observation, pieces))


def document_history(document: Document, *, actor: Actor) -> list[Step]:
    return history_of(document.versions, actor)


def list_documents(
    kind: str | None = None, *, which: str = "active", scopes: Sequence[Scope] = (), actor: Actor
) -> NodeQuerySet:
    """Newest activity first. `which` is one of LISTS. Nothing hidden or forgotten is listed."""
    pieces = Piece.objects.filter(node=OuterRef("pk"), hidden=False)
    pieces = pieces.filter(role=kind) if kind else pieces
    # If its newest version is hidden or erased, one that it replaced must not stand in for it.
    last = pieces.exclude(status__in=(PieceStatus.AMENDED, PieceStatus.REJECTED))
    ended = ~Exists(pieces.current())
    wanted = {
        "active": Q(Exists(pieces.showing())),
        "quarantined": Q(Exists(pieces.current().filter(status=PieceStatus.QUARANTINED))),
        "flagged": Q(Exists(pieces.showing().filter(lost=Lost.SOME))),
        "superseded": Q(ended, Exists(last.filter(status=PieceStatus.SUPERSEDED))),
        "expired": Q(ended, Exists(last.exclude(status=PieceStatus.SUPERSEDED))),
        "all": Q(Exists(last)),
    }[which]
    kinds = DOCUMENTS if kind is None else [node_kind(kind)]
    return all_nodes(kinds, actor=actor).intact().filter(wanted, *(one.nodes() for one in scopes))


def opened_documents(nodes: Sequence[Node], *, actor: Actor) -> list[Document]:
    """A page of `list_documents`, opened. One that was hidden meanwhile is left out."""
    opened = open_listed(nodes, actor=actor)
    return [
        Document(node, versions)
        for node in nodes
        if (versions := having(Observation, opened[node.id]))
    ]


def node_kind(document_kind: str) -> Kind:
    return Kind.MEMORY if document_kind == DocumentKind.MEMORY else Kind.DOCUMENT


def documents_waiting(tenant_id: UUID) -> dict[str, int]:
    """How many wait for a steward, in each of the two queues."""
    pieces = Piece.objects.filter(tenant_id=tenant_id, hidden=False).current()
    pieces = pieces.filter(node__in=Node.objects.intact().filter(kind__in=DOCUMENTS))
    queues = {"quarantined": Q(status=PieceStatus.QUARANTINED), "flagged": Q(lost=Lost.SOME)}
    return pieces.filter(queues["quarantined"] | queues["flagged"]).aggregate(
        **{name: Count("node_id", distinct=True, filter=which) for name, which in queues.items()}
    )
