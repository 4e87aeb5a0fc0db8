"""Reading artifacts, and comparing their versions."""

import difflib
from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from lifecycle.access.actor import Actor
from lifecycle.artifacts.models import Artifact, Share
from lifecycle.catalog.kinds import Kind
from lifecycle.catalog.models import Node, PieceStatus
from lifecycle.errors import NotFound
from lifecycle.pieces.bodies import Body, Comment, Draft
from lifecycle.pieces.history import Step, history_of
from lifecycle.pieces.models import Happened, Provenance
from lifecycle.pieces.opening import Opened, having, open_listed, open_node

# Comparing takes up to quadratic time in this.
MAX_COMPARED_LINES = 3000

Version = Opened[Draft]


class Work(NamedTuple):
    """An artifact, opened."""

    node: Node
    settings: Artifact
    # Each oldest first. A comment's number is that of the version that it is on.
    versions: list[Version]
    comments: list[Opened[Comment]]
    promoted_key_ids: set[UUID]
    is_shared: bool

    @property
    def latest(self) -> Version:
        return self.versions[-1]

    @property
    def approved(self) -> Version | None:
        """The newest version that passed review."""
        return next((v for v in reversed(self.versions) if v.status == PieceStatus.VERIFIED), None)

    @property
    def published(self) -> Version | None:
        key_id = self.settings.published_key_id
        return next((one for one in self.versions if one.key.id == key_id), None)

    def version(self, number: int | None) -> Version:
        """The latest, if no number is given."""
        for one in reversed(self.versions):
            if number in (None, one.number):
                return one
        raise NotFound("This artifact has no version with that number.")

    def status_of(self, version: Version) -> str:
        """An approved version goes by the furthest that it has been."""
        if version.status != PieceStatus.VERIFIED:
            return version.status
        if version is self.published:
            return "published"
        if version.key.id in self.promoted_key_ids:
            return "promoted"
        return "shared" if self.is_shared else version.status

    def history(self) -> list[Step]:
        """Each version's making, reviews and promotions."""
        return history_of(self.versions, None)


class Comparison(NamedTuple):
    before: Version
    after: Version
    identical: bool
    # A unified diff. None unless both are text that is short enough.
    diff: str | None


def get_artifact(node_id: UUID, *, writing: bool = False, actor: Actor) -> Work:
    node, pieces = open_node(node_id, [Kind.ARTIFACT], writing=writing, actor=actor)
    return _works([node], {node_id: pieces})[0]


def opened_artifacts(nodes: Sequence[Node], *, actor: Actor) -> list[Work]:
    return _works(nodes, open_listed(nodes, actor=actor))


def compare(work: Work, before: int, after: int | None) -> Comparison:
    pair = work.version(before), work.version(after)
    old, new = (one.body.own_text(one.read) for one in pair)
    diff, lines = None, [text.splitlines() for text in (old, new) if text is not None]
    if len(lines) == len(pair) and max(map(len, lines)) <= MAX_COMPARED_LINES:
        was, now = (f"version {one.number}" for one in pair)
        changes = difflib.unified_diff(lines[0], lines[1], was, now, lineterm="")
        diff = "".join(f"{line}\n" for line in changes)
    return Comparison(*pair, pair[0].body.blob.sha256 == pair[1].body.blob.sha256, diff)


def _works(nodes: Sequence[Node], pieces: dict[UUID, list[Opened[Body]]]) -> list[Work]:
    settings = Artifact.objects.in_bulk(list(pieces))
    promotions = Provenance.objects.filter(node_id__among=pieces, event=Happened.PROMOTED)
    promoted = set(promotions.values_list("key_id", flat=True))
    shares = Share.objects.filter(content_object_id__among=pieces)
    shared = set(shares.values_list("content_object_id", flat=True))
    return [
        Work(node, settings[node.id], versions, comments, promoted, node.id in shared)
        for node in nodes
        for versions, comments in [
            (having(Draft, pieces[node.id]), having(Comment, pieces[node.id]))
        ]
        if versions
    ]
