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
from lifecycle.documents.embeddings import Embedding
from lifecycle.documents.offers import Candidate, Offer, screened
from lifecycle.documents.reading import DocumentKind, Version, get_document
from lifecycle.documents.succession import same_subject
from lifecycle.documents.versions import Taken, write_version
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


def add_document(
    offer: Offer, origin: Origin, kind: str = DocumentKind.MEMORY, *, actor: Actor
) -> Taken:
    """Any kind but a memory becomes a new version of the document that has its name, if one has."""
    actor.require(Permission.WRITE_CONTENT)
    candidate, tenant = screened(offer, kind, actor), TenantKeys(actor.tenant_id)
    body, is_memory = candidate.body, kind == DocumentKind.MEMORY
    with transaction.atomic():
        setting = settle(tenant, origin, personal=is_memory, actor=actor)
        meters.check_room(setting.place, 1)
        marker = Marker(tenant)
        known = neighbours(tenant, marker, body, setting.place, setting.person_id)
        named = [one for one in known if same_subject(body, one.body) and not is_memory]
        if same := next((one for one in known if _repeats(candidate, one)), None):
            return _repeat(tenant, marker, candidate, setting, same, actor)
        if named:
            node = lock_for_piece(Node.objects.get(pk=named[-1].node_id), setting.person_id, actor)
            sources = setting.sources or inherited_sources(node.id, named[-1].key.id)
            setting = setting._replace(sources=sources)
            return write_version(tenant, marker, candidate, setting, node, (), actor)
        others = with_superseded(body, known, setting.person_id, actor) if is_memory else []
        return write_version(tenant, marker, candidate, setting, None, others, actor)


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
    candidate, person_id = screened(offer, last.role, actor), last.key.person_id
    with transaction.atomic():
        marker, body = Marker(tenant), candidate.body
        known = neighbours(tenant, marker, body, last.place, person_id)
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
        return write_version(tenant, marker, candidate, setting, node, others, actor)


def neighbours(
    tenant: TenantKeys, marker: Marker, body: Observation, place: Place, person_id: UUID | None
) -> list[Version]:
    """The current versions that this may repeat or conflict with. Their writers take turns."""
    owners: Owners = (place.space_id, place.agent_id, person_id)
    sql.lock(sql.Lock.INTAKE, UUID(bytes=sha256(jsontext.encode(owners)).digest()[:16]))
    found = open_by_key(tenant, marker.candidates(*body.marks(owners)), Observation)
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


def _repeat(
    tenant: TenantKeys,
    marker: Marker,
    candidate: Candidate,
    setting: Setting,
    same: Version,
    actor: Actor,
) -> Taken:
    """Seen in a new source, it gets a version with both, so that it outlives either one."""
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
        taken = write_version(tenant, marker, candidate, setting, node, (), actor, same)
        return taken._replace(is_duplicate=True)
    seen = {"observed_at": body.observed_at, "source_ref": body.source_ref, "model": body.model}
    own, by = Source(node.id, same.key.id), log.Trace.of(actor)
    detail = seal_detail(same.key, seen)
    step(actor.tenant_id, own, Happened.REPEATED, same.status, by, detail=detail).save()
    return Taken(same, sources, is_duplicate=True)


def embedding_of(version: Version) -> Embedding | None:
    vector = features.vectors_of([version]).get(version.key.id)
    return Embedding(version.body.embedding_model or "", vector) if vector else None
