"""Taking in a memory or another document, or a new version of one."""

from collections.abc import Sequence
from hashlib import sha256
from uuid import UUID

from django.db import transaction

from lifecycle import jsontext, sql
from lifecycle.access.actor import Actor, Permission
from lifecycle.audit import log
from lifecycle.catalog import meters
from lifecycle.catalog.kinds import Kind
from lifecycle.catalog.models import Node, PieceStatus, Place
from lifecycle.catalog.nodes import check_revision, require_control
from lifecycle.documents import features
from lifecycle.documents.choices import choices_of
from lifecycle.documents.embeddings import Embedding
from lifecycle.documents.offers import Candidate, Offer, screened
from lifecycle.documents.reading import DocumentKind, Version, get_document, node_kind
from lifecycle.documents.succession import same_subject
from lifecycle.documents.versions import Taken, Writer
from lifecycle.errors import Conflict, InvalidInput
from lifecycle.keystore.keys import Source
from lifecycle.keystore.root import TenantKeys
from lifecycle.pieces.bodies import Observation, Owners
from lifecycle.pieces.models import Happened
from lifecycle.pieces.opening import open_by_key
from lifecycle.pieces.sources import (
    MAX_SOURCES,
    Cited,
    Origin,
    Setting,
    cited_sources,
    inherited_sources,
    settle,
)
from lifecycle.pieces.writing import (
    lock_for_piece,
    seal_detail,
    step,
)
from lifecycle.search.marks import Marker

MAX_BATCH = 100


def add_document(
    offer: Offer, origin: Origin, kind: str = DocumentKind.MEMORY, *, actor: Actor
) -> Taken:
    """Any kind but a memory becomes a new version of the document that has its name, if one has."""
    return add_documents([offer], origin, kind, actor=actor)[0]


def add_documents(
    offers: Sequence[Offer], origin: Origin, kind: str = DocumentKind.MEMORY, *, actor: Actor
) -> list[Taken]:
    """As if they were added in turn, except that either all are stored or none is."""
    actor.require(Permission.WRITE_CONTENT)
    if not 0 < len(offers) <= MAX_BATCH:
        raise InvalidInput(f"Send from 1 to {MAX_BATCH} at once.", param="memories")
    tenant, choices = TenantKeys(actor.tenant_id), choices_of(actor.tenant_id)
    candidates = [screened(offer, kind, choices, actor) for offer in offers]
    with transaction.atomic():
        setting = settle(tenant, origin, personal=kind == DocumentKind.MEMORY, actor=actor)
        meters.check_room(setting.place, 1)
        take_turn(setting.place, setting.person_id)
        writer = Writer(tenant, Marker(tenant), actor)
        if len(candidates) > 1 and _are_all_new(writer.marker, candidates, setting):
            writer.prepare(len(candidates), node_kind(kind), setting)
        taken = [_take(writer, candidate, setting) for candidate in candidates]
        log.record(actor, *writer.facts)
    return taken


def _are_all_new(marker: Marker, candidates: Sequence[Candidate], setting: Setting) -> bool:
    owners = (*setting.place[1:], setting.person_id)
    sure = [mark for one in candidates for mark in one.body.sure_marks(owners)]
    return len(set(sure)) == len(sure) and not marker.candidates(sure)


def _take(writer: Writer, candidate: Candidate, setting: Setting) -> Taken:
    body, (place, person_id, sources), actor = candidate.body, setting, writer.actor
    known = neighbours(writer.tenant, writer.marker, body, place, person_id)
    if same := next((one for one in known if _repeats(candidate, one)), None):
        return _repeat(writer, candidate, setting, same)
    if body.document_kind == DocumentKind.MEMORY:
        return writer.write(
            candidate, setting, None, with_superseded(body, known, person_id, actor)
        )
    for named in reversed(known):
        if same_subject(body, named.body):
            node = lock_for_piece(Node.objects.get(pk=named.node_id), person_id, actor)
            sources = sources or inherited_sources(node.id, named.key.id)
            return writer.write(candidate, setting._replace(sources=sources), node)
    return writer.write(candidate, setting, None)


def amend_document(
    node_id: UUID,
    expected_revision: int,
    offer: Offer,
    derived_from: Sequence[Cited] = (),
    *,
    actor: Actor,
) -> Taken:
    """Write a new version. It keeps the last one's subject, metadata and sources unless given."""
    actor.require(Permission.WRITE_CONTENT)
    document = get_document(node_id, writing=True, actor=actor)
    require_control(node_id, actor=actor)
    last, tenant = document.shown, TenantKeys(actor.tenant_id)
    offer = offer._replace(
        subject=last.body.subject if offer.subject is None else offer.subject,
        metadata=last.body.metadata if offer.metadata is None else offer.metadata,
    )
    candidate = screened(offer, last.role, choices_of(actor.tenant_id), actor)
    body, person_id = candidate.body, last.key.person_id
    with transaction.atomic():
        take_turn(last.place, person_id)
        writer = Writer(tenant, Marker(tenant), actor)
        known = neighbours(tenant, writer.marker, body, last.place, person_id)
        known = [one for one in known if one.node_id != node_id]
        node = lock_for_piece(document.node, person_id, actor)
        check_revision(node, expected_revision)
        if node.kind != Kind.MEMORY and any(same_subject(body, one.body) for one in known):
            raise Conflict("Another document has that name.", code="name_taken", param="name")
        if node_id in body.supersedes:
            raise InvalidInput("A memory can't supersede itself.", param="supersedes")
        sources = cited_sources(tenant, derived_from, person_id, actor)
        setting = Setting(node.place, person_id, sources or inherited_sources(node_id, last.key.id))
        others = with_superseded(body, known, person_id, actor) if node.kind == Kind.MEMORY else []
        taken = writer.write(candidate, setting, node, others)
        log.record(actor, *writer.facts)
    return taken


def take_turn(place: Place, person_id: UUID | None) -> None:
    """Wait for whoever else writes for this person here, so that no duplicate slips past."""
    owners = jsontext.encode((place, person_id))
    sql.lock(sql.Lock.INTAKE, UUID(bytes=sha256(owners).digest()[:16]))


def neighbours(
    tenant: TenantKeys, marker: Marker, body: Observation, place: Place, person_id: UUID | None
) -> list[Version]:
    """The current versions that this may repeat or conflict with."""
    owners: Owners = (place.space_id, place.agent_id, person_id)
    found = open_by_key(
        tenant, marker.candidates(body.sure_marks(owners), body.likely_marks(owners)), Observation
    )
    own = (place, person_id, body.document_kind)
    return [one for one in found if (one.place, one.key.person_id, one.role) == own]


def with_superseded(
    body: Observation, known: list[Version], person_id: UUID | None, actor: Actor
) -> list[Version]:
    """Those that are active, and those that the writer says it supersedes."""
    others = {one.node_id: one for one in known if one.is_showing}
    for node_id in set(body.supersedes) - others.keys():
        other = get_document(node_id, [Kind.MEMORY], writing=True, actor=actor).shown
        if other.key.person_id != person_id:
            raise InvalidInput("It can supersede only the same person's.", param="supersedes")
        if other.is_showing:
            others[node_id] = other
    return list(others.values())


def _repeats(candidate: Candidate, version: Version) -> bool:
    """A different subject, period or metadata makes it a new observation of the same words."""
    ours, theirs = candidate.body, version.body
    return (
        (ours.sha256, ours.subject, ours.metadata, ours.valid_to)
        == (theirs.sha256, theirs.subject, theirs.metadata, theirs.valid_to)
        and ours.valid_from in (theirs.valid_from, ours.observed_at)
        and set(ours.supersedes) <= set(theirs.supersedes)
        and version.status != PieceStatus.SUPERSEDED
    )


def _repeat(writer: Writer, candidate: Candidate, setting: Setting, same: Version) -> Taken:
    """Seen in a new source, it gets a version with both, so that it outlives either one."""
    actor = writer.actor
    node = lock_for_piece(Node.objects.get(pk=same.node_id), setting.person_id, actor)
    sources, body = inherited_sources(node.id, same.key.id), candidate.body
    new = [one for one in setting.sources if one not in sources] if sources else []
    is_later = body.subject is not None and body.observed_at > same.body.observed_at
    has_news = body.embedding_model not in (None, same.body.embedding_model)
    if new or has_news or (is_later and node.kind == Kind.MEMORY):
        body.valid_from, body.provenance = same.body.valid_from, same.body.provenance
        body.observed_at = max(body.observed_at, same.body.observed_at)
        held = same.status == PieceStatus.QUARANTINED
        candidate = Candidate(body, candidate.embedding or embedding_of(same), held)
        body.embedding_model = candidate.embedding.model if candidate.embedding else None
        setting = setting._replace(sources=[*sources, *new][-MAX_SOURCES:])
        taken = writer.write(candidate, setting, node, repeating=same)
        return taken._replace(is_duplicate=True)
    seen = {"observed_at": body.observed_at, "source_ref": body.source_ref, "model": body.model}
    if setting.sources and not sources:  # This key would outlive the source that these came from.
        seen = {"observed_at": body.observed_at}
    own, by = Source(node.id, same.key.id), log.Trace.of(actor)
    detail = seal_detail(same.key, seen)
    step(actor.tenant_id, own, Happened.REPEATED, same.status, by, detail=detail).save()
    return Taken(same, is_duplicate=True)


def embedding_of(version: Version) -> Embedding | None:
    vector = features.vectors_of([version]).get(version.key.id)
    return Embedding(version.body.embedding_model or "", vector) if vector else None
