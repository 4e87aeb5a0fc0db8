"""Taking in a memory or another document, or a new version of one."""

from collections.abc import Sequence
from uuid import UUID

from lifecycle import sql
from lifecycle.access.actor import Actor, Permission
from lifecycle.audit import log
from lifecycle.catalog.kinds import Kind
from lifecycle.catalog.models import Node
from lifecycle.catalog.nodes import check_revision, require_control
from lifecycle.documents.choices import choices_of
from lifecycle.documents.neighbours import Neighbours
from lifecycle.documents.offers import Candidate, Offer, screened
from lifecycle.documents.reading import DocumentKind, Version, get_document, node_kind
from lifecycle.documents.repeats import repeat, repeated
from lifecycle.documents.succession import same_subject
from lifecycle.documents.versions import Taken, Writer
from lifecycle.errors import Conflict, InvalidInput
from lifecycle.keystore.root import TenantKeys
from lifecycle.pieces.sources import (
    Cited,
    Origin,
    Setting,
    cited_sources,
    inherited_sources,
    settle,
)
from lifecycle.pieces.writing import (
    adding_pieces,
    lock_for_piece,
)

MAX_BATCH = 100


def add_document(
    offer: Offer, origin: Origin, kind: str = DocumentKind.MEMORY, *, actor: Actor
) -> Taken:
    """Any kind but a memory becomes a new version of the document that has its name, if one has."""
    return add_documents([offer], origin, kind, actor=actor)[0]


@sql.retrying_deadlocks
def add_documents(
    offers: Sequence[Offer], origin: Origin, kind: str = DocumentKind.MEMORY, *, actor: Actor
) -> list[Taken]:
    """As if they were added in turn, except that either all are stored or none is."""
    actor.require(Permission.WRITE_CONTENT)
    if kind == DocumentKind.STORE_ITEM:
        raise InvalidInput("Only an agent's store makes a `store_item`.", param="kind")
    if not 0 < len(offers) <= MAX_BATCH:
        raise InvalidInput(f"Send from 1 to {MAX_BATCH} at once.", param="memories")
    tenant, choices = TenantKeys(actor.tenant_id), choices_of(actor.tenant_id)
    candidates = [screened(offer, kind, choices, actor) for offer in offers]
    with adding_pieces(tenant):
        setting = settle(tenant, origin, personal=kind == DocumentKind.MEMORY, actor=actor)
        near = Neighbours(tenant, setting.place, setting.person_id)
        writer = Writer(tenant, near.marker, actor)
        if len(candidates) > 1 and near.are_all_new([one.body for one in candidates]):
            writer.prepare(len(candidates), node_kind(kind), setting)
        taken = [_take(writer, near, candidate, setting) for candidate in candidates]
        log.record(actor, *writer.facts)
    return taken


@sql.retrying_deadlocks
def amend_document(
    node_id: UUID,
    expected_revision: int,
    offer: Offer,
    derived_from: Sequence[Cited] = (),
    *,
    actor: Actor,
) -> Taken:
    """Write a new version. It keeps the last one's subject, and its sources with their metadata."""
    actor.require(Permission.WRITE_CONTENT)
    document = get_document(node_id, writing=True, actor=actor)
    require_control(node_id, actor=actor)
    last, tenant = document.shown, TenantKeys(actor.tenant_id)
    if offer.subject is None:
        offer = offer._replace(subject=last.body.subject)
    if offer.metadata is None and not derived_from:
        offer = offer._replace(metadata=last.body.metadata)
    candidate = screened(offer, last.role, choices_of(actor.tenant_id), actor)
    body, person_id = candidate.body, last.key.person_id
    if last.body.store_name:  # Under another name it would be lost, or pass for someone else's.
        body.subject, body.metadata = last.body.subject, last.body.metadata
    with adding_pieces(tenant):
        sources = cited_sources(tenant, derived_from, person_id, actor)
        near = Neighbours(tenant, last.place, person_id)
        known = [one for one in near.of(body) if one.node_id != node_id]
        node = lock_for_piece(document.node, person_id, actor)
        check_revision(node, expected_revision)
        if not last.is_current:
            raise Conflict("It is superseded or expired. Add a new one.", code="not_active")
        if node.kind != Kind.MEMORY and any(same_subject(body, one.body) for one in known):
            raise Conflict("Another document has that name.", code="name_taken", param="name")
        if node_id in body.supersedes:
            raise InvalidInput("A memory can't supersede itself.", param="supersedes")
        setting = Setting(node.place, person_id, sources)
        writer = Writer(tenant, near.marker, actor)
        taken = _follow(writer, candidate, setting, node, last, near.rivals(body, known, actor))
        log.record(actor, *writer.facts)
    return taken


def _take(writer: Writer, near: Neighbours, candidate: Candidate, setting: Setting) -> Taken:
    body, actor = candidate.body, writer.actor
    known = near.of(body)
    if same := repeated(body, setting, known):
        return repeat(writer, candidate, setting, same)
    for last in reversed(known):
        if last.kind != Kind.MEMORY and same_subject(body, last.body):
            node = lock_for_piece(Node.objects.get(pk=last.node_id), setting.person_id, actor)
            return _follow(writer, candidate, setting, node, last, ())
    return writer.write(candidate, setting, None, near.rivals(body, known, actor))


def _follow(
    writer: Writer,
    candidate: Candidate,
    setting: Setting,
    node: Node,
    last: Version,
    rivals: Sequence[Version],
) -> Taken:
    if setting.sources:
        return writer.write(candidate, setting, node, rivals)
    setting = setting._replace(sources=inherited_sources(node.id, last.key.id))
    return writer.write(candidate, setting, node, rivals, carrying=last)
