"""Memories and other documents, as the API and the CLI give them."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from governance.coverage import covering
from governance.holds import RETAINED, may_know_of_holds
from lifecycle.access.actor import Actor
from lifecycle.catalog.models import Lost, Node, Status
from lifecycle.documents.reading import (
    Document,
    Standing,
    Version,
    document_history,
    may_read,
    ref_of,
    standing,
)
from lifecycle.pieces.bodies import Finding
from vak_project.documents.pieces import HistoryStep, Placed, Surroundings

if TYPE_CHECKING:  # These load numpy and the detectors.
    from lifecycle.documents.recall import Recalled
    from lifecycle.documents.versions import Taken


class Memory(Placed, kw_only=True):
    """One version. Only a steward gets the text of one that is quarantined or rejected."""

    id: str
    kind: str
    revision: int
    version: int
    status: str
    content: str | None
    # A memory has a subject key, and any other document a name.
    subject: str | None
    name: str | None
    metadata: dict[str, Any] | None
    source_ref: str | None
    content_sha256: str
    provenance: str
    observed_at: datetime
    processed_at: datetime
    valid_from: datetime
    valid_to: datetime | None
    model: str | None
    embedding_model: str | None
    preprocessing: str
    findings: list[Finding]
    needs_review: bool
    votes: int
    # When policy erases this version, once it is no longer current.
    erase_after: datetime | None


class Link(Struct):
    relation: str
    id: str


class Written(Memory, kw_only=True):
    duplicate: bool
    links: list[Link]


class Hit(Memory, kw_only=True):
    score: float


class Detail(Memory, kw_only=True):
    links: list[Link]
    # The number of a version that waits in quarantine.
    quarantined_version: int | None
    due_at: datetime | None
    retained_until: datetime | None
    hold_notice: str | None


class History(Struct):
    versions: list[Memory]
    events: list[HistoryStep]


class Outcome(Struct):
    id: str
    revision: int
    status: str
    erase_after: datetime | None

    @classmethod
    def of(cls, node: Node) -> "Outcome":
        status = Standing.DELETED.value if node.status == Status.FORGOTTEN else node.status
        return cls(node.ref, node.revision, status, node.due_at)


def memories(versions: Sequence[Version], actor: Actor) -> list[Memory]:
    around = Surroundings(versions, actor)
    return [Memory(**_fields(one, around, actor)) for one in versions]


def hits(recalled: Sequence["Recalled"], actor: Actor) -> list[Hit]:
    around = Surroundings([one.version for one in recalled], actor)
    return [Hit(**_fields(version, around, actor), score=score) for version, score in recalled]


def written(taken: "Taken", actor: Actor) -> Written:
    return all_written([taken], actor)[0]


def all_written(taken: Sequence["Taken"], actor: Actor) -> list[Written]:
    around = Surroundings(
        [one.version for one in taken],
        actor,
        may_have_sources=any(one.may_have_sources for one in taken),
    )
    return [
        Written(
            **_fields(version, around, actor),
            duplicate=is_duplicate,
            links=[Link(event.value, ref_of(other)) for event, other in relations],
        )
        for version, is_duplicate, relations, _ in taken
    ]


def detail(document: Document, actor: Actor) -> Detail:
    node, shown, pending = document.node, document.shown, document.pending
    steps = document_history(document, actor=actor)
    is_held = may_know_of_holds(actor) and covering(node.tenant_id, [node.id])
    return Detail(
        **_fields(shown, Surroundings([shown], actor), actor),
        links=[Link(*one) for one in dict.fromkeys((s.event, s.other) for s in steps if s.other)],
        quarantined_version=pending.number if pending else None,
        due_at=node.due_at,
        retained_until=node.retained_until,
        hold_notice=RETAINED if is_held else None,
    )


def history(document: Document, actor: Actor) -> History:
    steps = document_history(document, actor=actor)
    return History(memories(document.versions, actor), [*map(HistoryStep.of, steps)])


def _fields(version: Version, around: Surroundings, actor: Actor) -> dict[str, Any]:
    body, is_memory = version.body, version.role == "memory"
    text = {
        "content": body.content,
        "subject": body.subject if is_memory else None,
        "name": None if is_memory else body.subject,
        "metadata": body.metadata,
        "source_ref": body.source_ref,
        "model": body.model,
    }
    return {
        **around.of(version),
        **(text if may_read(version, actor) else dict.fromkeys(text)),
        "id": ref_of(version),
        "kind": version.role,
        "revision": version.revision,
        "version": version.number,
        "status": standing(version).value,
        "content_sha256": body.sha256,
        "provenance": body.provenance,
        "observed_at": body.observed_at,
        "processed_at": version.created_at,
        "valid_from": body.valid_from,
        "valid_to": body.valid_to,
        "embedding_model": body.embedding_model,
        "preprocessing": body.preprocessing,
        "findings": body.findings,
        "needs_review": version.lost == Lost.SOME,
        "votes": version.votes,
        "erase_after": version.due_at,
    }
