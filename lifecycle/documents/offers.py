"""Checking and screening what a writer offers as a document."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from hashlib import sha256
from typing import Any, NamedTuple
from uuid import UUID

from lifecycle import clock, jsontext
from lifecycle.access.actor import Actor
from lifecycle.documents.choices import Action
from lifecycle.documents.embeddings import Embedding, embed, parse_embedding
from lifecycle.documents.reading import DocumentKind
from lifecycle.documents.screening import PREPROCESSING, Screen
from lifecycle.errors import InvalidInput, TooLarge
from lifecycle.ids import new_id
from lifecycle.jsontext import check_text
from lifecycle.pieces.bodies import Observation

MAX_MEMORY_BYTES = 16 * 1024
MAX_DOCUMENT_BYTES = 256 * 1024
MAX_METADATA_BYTES = 16 * 1024
MAX_SUPERSEDED = 100
_LONGEST_NAME = 500
_CLOCK_SKEW = timedelta(minutes=5)
_LATEST_YEAR = 9000
# These are facts. The other kinds are instructions by nature, so none is planted in them.
_FACTS = (DocumentKind.MEMORY, DocumentKind.ENTITY)


class Offer(NamedTuple):
    content: str
    # A memory's subject key, or another document's name.
    subject: str | None = None
    metadata: dict[str, Any] | None = None
    observed_at: datetime | None = None
    valid_from: datetime | None = None
    valid_to: datetime | None = None
    source_ref: str | None = None
    # The model that wrote it.
    model: str | None = None
    embedding: Any = None
    embedding_model: str | None = None
    supersedes: tuple[UUID, ...] = ()


class Candidate(NamedTuple):
    body: Observation
    embedding: Embedding | None
    is_quarantined: bool


def screened(offer: Offer, kind: str, choices: Mapping[str, str], actor: Actor) -> Candidate:
    _check(offer, kind)
    observed_at = offer.observed_at or clock.now()
    # What ended before it was observed, and has no start, was valid until then.
    valid_from = offer.valid_from or min(observed_at, offer.valid_to or observed_at)
    subject, source_ref, model = (
        None if text is None else check_text(text, name, _LONGEST_NAME)
        for name, text in (
            ("subject", offer.subject),
            ("source_ref", offer.source_ref),
            ("model", offer.model),
        )
    )
    embedding = parse_embedding(offer.embedding, offer.embedding_model)
    screen = Screen(choices, instructions=kind in _FACTS)
    content = screen.cleaned(offer.content)
    if embedding is None or content != offer.content:  # Theirs was made from what was redacted.
        embedding = embed(content)
    body = Observation(
        document_kind=str(kind),
        content=content,
        sha256=sha256(content.encode()).hexdigest(),
        subject=screen.cleaned(subject),
        source_ref=screen.cleaned(source_ref),
        model=screen.cleaned(model),
        metadata=screen.cleaned(offer.metadata or {}),
        findings=screen.findings,
        observed_at=observed_at,
        valid_from=valid_from,
        valid_to=offer.valid_to,
        provenance="agent" if actor.agent_id else "user",
        preprocessing=PREPROCESSING,
        embedding_model=embedding.model if embedding else None,
        supersedes=list(offer.supersedes),
    )
    if body.subject != subject and subject:
        # Two subjects that were redacted alike must not be taken for one.
        body.subject = f"{body.subject} {new_id().hex[-8:]}"
    return Candidate(body, embedding, screen.calls_for(Action.QUARANTINE))


def _check(offer: Offer, kind: str) -> None:
    is_memory = kind == DocumentKind.MEMORY
    limit = MAX_MEMORY_BYTES if is_memory else MAX_DOCUMENT_BYTES
    if len(offer.content.encode(errors="replace")) > limit:
        raise TooLarge(f"`content` may take at most {limit // 1024} KiB.", param="content")
    check_text(offer.content, "content", limit)
    if len(jsontext.encode(offer.metadata)) > MAX_METADATA_BYTES:
        raise TooLarge(
            f"`metadata` may take at most {MAX_METADATA_BYTES // 1024} KiB.", param="metadata"
        )
    if not is_memory and offer.subject is None:
        raise InvalidInput("This kind of document needs a `name`.", param="name")
    if len(offer.supersedes) > MAX_SUPERSEDED * is_memory:
        raise InvalidInput(
            f"Only a memory supersedes others, and at most {MAX_SUPERSEDED}.", param="supersedes"
        )
    if offer.observed_at and offer.observed_at > clock.now() + _CLOCK_SKEW:
        raise InvalidInput("It can't have been observed in the future.", param="observed_at")
    if offer.valid_from and offer.valid_to and offer.valid_to <= offer.valid_from:
        raise InvalidInput("`valid_to` must come after `valid_from`.", param="valid_to")
    for name, at in (("valid_from", offer.valid_from), ("valid_to", offer.valid_to)):
        if at and at.year > _LATEST_YEAR:
            raise InvalidInput(f"`{name}` is too far off. Leave it out for no end.", param=name)
