"""Files, artifacts and checkpoints, as the API and the CLI give them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from msgspec import Struct

from lifecycle.access.actor import Actor
from lifecycle.artifacts import reading
from lifecycle.artifacts.shares import Access, role_on
from lifecycle.catalog.models import Lost
from lifecycle.checkpoints import captures
from lifecycle.ids import conversation_ref
from lifecycle.objects import uploads
from lifecycle.pieces.history import history_of
from vak_project.documents.pieces import HistoryStep, Placed, Surroundings


class File(Placed, kw_only=True):
    id: str
    name: str
    media_type: str
    bytes: int
    sha256: str
    created_at: datetime
    expires_at: datetime | None


class ArtifactVersion(Placed, kw_only=True):
    version: int
    status: str
    title: str
    kind: str
    path: str
    media_type: str
    bytes: int
    sha256: str
    base_sha256: str | None
    note: str
    created_at: datetime
    needs_review: bool


class Artifact(ArtifactVersion, kw_only=True):
    """With its latest version's fields."""

    id: str
    revision: int
    approved_version: int | None
    published_version: int | None
    inherits_access: bool


class Comment(Struct):
    id: UUID
    version: int
    text: str
    person: str | None
    role: str
    actor_id: UUID | None
    created_at: datetime


class ArtifactDetail(Artifact, kw_only=True):
    your_role: str
    versions: list[ArtifactVersion]
    comments: list[Comment]
    history: list[HistoryStep]


class Comparison(Struct):
    before: int
    after: int
    identical: bool
    bytes_before: int
    bytes_after: int
    diff: str | None

    @classmethod
    def of(cls, compared: reading.Comparison) -> "Comparison":
        before, after, identical, diff = compared
        sizes = before.body.blob.size, after.body.blob.size
        return cls(before.number, after.number, identical, *sizes, diff)


class Share(Struct):
    user: str
    role: str
    inherited: bool
    in_force: bool

    @classmethod
    def of(cls, access: Access) -> "Share":
        return cls(*access[1:])


class StoredFile(Struct):
    bytes: int
    sha256: str


class Checkpoint(Struct):
    """Its conversation, number, label and turn go when that conversation does."""

    id: str
    agent: str | None
    space: str | None
    conversation: str | None
    number: int | None
    label: str | None
    turn: str | None
    file_count: int
    bytes: int
    created_at: datetime
    expires_at: datetime | None
    # Not in a list.
    files: dict[str, StoredFile] | None


def files(found: Sequence[uploads.File], actor: Actor) -> list[File]:
    around = Surroundings([one.piece for one in found], actor)
    return [
        File(
            **around.of(piece),
            id=node.ref,
            name=piece.body.name,
            media_type=piece.body.media_type,
            bytes=piece.body.blob.size,
            sha256=piece.body.blob.sha256,
            created_at=piece.created_at,
            expires_at=piece.due_at or node.due_at,
        )
        for node, piece in found
    ]


def artifacts(works: Sequence[reading.Work], actor: Actor) -> list[Artifact]:
    around = Surroundings([work.latest for work in works], actor)
    return [Artifact(**_of_artifact(work, around)) for work in works]


def artifact(work: reading.Work, actor: Actor) -> ArtifactDetail:
    around = Surroundings([*work.versions, *work.comments], actor)
    made = {step.key_id: step for step in reversed(history_of(work.comments, None))}
    return ArtifactDetail(
        **_of_artifact(work, around),
        your_role=role_on(work.node, actor),
        versions=[ArtifactVersion(**_of_version(work, one, around)) for one in work.versions],
        comments=[
            Comment(
                one.key.id,
                one.number,
                one.body.comment,
                around.of(one)["person"],
                made[one.key.id].role,
                made[one.key.id].actor_id,
                one.created_at,
            )
            for one in work.comments
        ],
        history=[*map(HistoryStep.of, work.history())],
    )


def checkpoints(found: Sequence[captures.Checkpoint], *, with_files: bool) -> list[Checkpoint]:
    shown = []
    for node, manifest, link, capture in found:
        stored = {path: StoredFile(b.size, b.sha256) for path, b in manifest.body.files.items()}
        shown.append(
            Checkpoint(
                node.ref,
                node.agent.name if node.agent else None,
                node.space.name if node.space else None,
                conversation_ref(capture.conversation_id) if capture else None,
                capture.number if capture else None,
                link.body.label if link else None,
                link.body.turn if link else None,
                len(stored),
                sum(one.bytes for one in stored.values()),
                node.created_at,
                node.due_at,
                stored if with_files else None,
            )
        )
    return shown


def _of_artifact(work: reading.Work, around: Surroundings) -> dict[str, Any]:
    return {
        **_of_version(work, work.latest, around),
        "id": work.node.ref,
        "revision": work.node.revision,
        "approved_version": work.approved.number if work.approved else None,
        "published_version": work.published.number if work.published else None,
        "inherits_access": work.settings.inherits,
    }


def _of_version(
    work: reading.Work, version: reading.Version, around: Surroundings
) -> dict[str, Any]:
    body = version.body
    return {
        **around.of(version),
        "version": version.number,
        "status": work.status_of(version),
        "title": body.title,
        "kind": body.artifact_kind,
        "path": body.name,
        "media_type": body.media_type,
        "bytes": body.blob.size,
        "sha256": body.blob.sha256,
        "base_sha256": body.base_sha256,
        "note": body.note,
        "created_at": version.created_at,
        "needs_review": version.lost == Lost.SOME,
    }
