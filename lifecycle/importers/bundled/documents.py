"""A bundle's version of a document: screening it as this tenant does, and fitting it in."""

from contextlib import suppress
from datetime import datetime
from uuid import UUID

from msgspec.structs import replace

from lifecycle import clock, hooks, jsontext
from lifecycle.access.actor import Actor
from lifecycle.audit import log
from lifecycle.catalog.kinds import Kind
from lifecycle.catalog.models import Node, Piece, PieceStatus
from lifecycle.documents.choices import Action, choices_of
from lifecycle.documents.embeddings import MAX_DIMENSIONS, Embedding, is_unit
from lifecycle.documents.neighbours import Neighbours
from lifecycle.documents.offers import Candidate, Offer, screened
from lifecycle.documents.store_items import screened_item
from lifecycle.documents.succession import relate, relations, retire_others, same_subject
from lifecycle.documents.versions import sealed_version
from lifecycle.errors import InvalidInput
from lifecycle.importers.bundled.shape import Part
from lifecycle.keystore.keys import Source
from lifecycle.keystore.root import TenantKeys
from lifecycle.pieces.bodies import Observation
from lifecycle.pieces.models import Happened
from lifecycle.pieces.sources import Setting
from lifecycle.pieces.writing import Prints, key_for, store

_REPLACING = (Happened.SUPERSEDES, Happened.SUPERSEDED)


def rescreened(part: Part, actor: Actor) -> Candidate:
    """What was found before, and then released, isn't put in quarantine again."""
    old: Observation = part.body
    embedding = None
    if part.embedding and old.embedding_model:
        if not is_unit(part.embedding):
            raise InvalidInput(f"`embedding` is not 1 to {MAX_DIMENSIONS} floats of length one")
        embedding = Embedding(old.embedding_model, part.embedding)
    value = None
    if old.store_name:
        with suppress(InvalidInput):
            value = jsontext.parse(old.content.encode())
    if old.store_name and isinstance(value, dict):
        new, embedded, _ = screened_item(*old.store_name, value, embedding, actor)
    else:
        offer = Offer(
            *(old.content, old.subject, old.metadata),
            source_ref=old.source_ref,
            model=old.model,
            embedding=embedding and [1.0],  # It spares the local model's work.
            embedding_model=old.embedding_model,
            supersedes=tuple(old.supersedes),
        )
        new, embedded, _ = screened(offer, old.document_kind, choices_of(actor.tenant_id), actor)
        embedded = embedding if embedding and new.content == old.content else embedded
    found = [one for one in new.findings if one not in old.findings]
    named = old if old.store_name else new
    body = replace(
        old,
        content=new.content,
        sha256=new.sha256,
        subject=named.subject,
        metadata=named.metadata,
        source_ref=new.source_ref,
        model=new.model,
        findings=old.findings + found,
        embedding_model=embedded.model if embedded else None,
    )
    return Candidate(body, embedded, any(one.action == Action.QUARANTINE for one in found))


def add_version(
    tenant: TenantKeys,
    node: Node,
    part: Part,
    candidate: Candidate,
    setting: Setting,
    number: int,
    earliest: datetime,
    actor: Actor,
) -> tuple[UUID, list[log.Fact]]:
    """Gives its key, and the facts to audit. One that is older than a stored one is history."""
    body, now = candidate.body, clock.now()
    near = Neighbours(tenant, setting.place, setting.person_id)
    status, past_since = part.status, part.current_until
    is_current = past_since is None or past_since > now
    stored = Piece.objects.filter(node=node)
    is_newest = not stored.filter(created_at__gt=part.created_at).exists()
    if is_current and not is_newest:
        status, past_since, is_current = PieceStatus.AMENDED, now, False
    elif is_current and candidate.is_quarantined:
        status = PieceStatus.QUARANTINED
    is_active = is_current and status == PieceStatus.ACTIVE and node.is_readable
    others = [one for one in near.of(body) if one.node_id != node.id] if is_active else []
    if node.kind != Kind.MEMORY and any(same_subject(body, one.body) for one in others):
        raise InvalidInput("another document here has its name")
    key = key_for(tenant, node.kind, node.id, setting)
    piece = sealed_version(key, node.id, candidate, setting, now)
    piece.number, piece.status = number, status.value
    piece.past_since = past_since or piece.past_since
    if piece.past_since:
        ends = hooks.due_dates.end_of_history(node.kind, node.place, node.id, piece.past_since)
        piece.due_at = ends and max(ends, earliest)
    if is_newest and status not in (PieceStatus.QUARANTINED, PieceStatus.REJECTED):
        retire_others(node, number, now, but_pending=True)
    marks = near.marker.prints(body.marks((*setting.place[1:], setting.person_id)))
    store(piece, log.Trace.of(actor), now, Prints(near.marker.generation, marks))
    rivals = [one for one in others if one.status == PieceStatus.ACTIVE]
    found = [one for one in relations(body, rivals) if one.event in _REPLACING]
    is_memory = node.kind == Kind.MEMORY
    return key.id, relate(Source(node.id, key.id), body, found if is_memory else [], actor)
