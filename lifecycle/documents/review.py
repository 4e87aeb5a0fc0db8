"""A steward's verdict on what is in quarantine, or has lost one of its sources."""

from uuid import UUID

from django.db import transaction
from django.db.models import F

from lifecycle import clock, sql
from lifecycle.access.actor import Actor, Permission
from lifecycle.audit import log
from lifecycle.audit.events import Event
from lifecycle.catalog.kinds import PIECED, Kind
from lifecycle.catalog.models import Lost, Node, Piece, PieceStatus
from lifecycle.catalog.nodes import check_revision, get_node
from lifecycle.catalog.states import facts_about
from lifecycle.documents.forgetting import Forgotten
from lifecycle.documents.neighbours import Neighbours
from lifecycle.documents.reading import Version, get_document
from lifecycle.documents.succession import relate, relations, retire, retire_others
from lifecycle.errors import Conflict
from lifecycle.journal.decisions import decide
from lifecycle.keystore.keys import Source
from lifecycle.keystore.root import TenantKeys
from lifecycle.pieces.bodies import Observation
from lifecycle.pieces.models import Happened, Provenance
from lifecycle.pieces.opening import having, open_node, open_stored
from lifecycle.pieces.writing import lock_node, step


@sql.retrying_deadlocks
def release(node_id: UUID, expected_revision: int, *, actor: Actor) -> Node:
    """Let a quarantined version through. It then supersedes whatever it would have."""
    version, tenant = _pending(node_id, actor), TenantKeys(actor.tenant_id)
    body, own = version.body, Source(node_id, version.key.id)
    with transaction.atomic():
        known = Neighbours(tenant, version.place, version.key.person_id).of(body)
        check_revision(node := lock_node(node_id, actor), expected_revision)
        retire_others(node, version.number, clock.now())
        Piece.objects.filter(pk=own.key_id).update(status=PieceStatus.ACTIVE)
        Node.objects.filter(pk=node_id).update(revision=F("revision") + 1)
        _step(own, Happened.RELEASED, PieceStatus.ACTIVE, actor).save()
        for named in open_stored(tenant, body.supersedes).values():
            known += having(Observation, named)
        others = {one.node_id: one for one in known if one.is_showing and one.node_id != node_id}
        found = list(relations(body, [*others.values()])) if node.kind == Kind.MEMORY else []
        log.record(actor, *relate(own, body, found, actor), *facts_about([node], Event.RELEASED))
    return get_node(node_id, actor=actor)


def reject(node_id: UUID, expected_revision: int, *, actor: Actor) -> Node:
    """Refuse a quarantined version. A document that never had another is forgotten."""

    def check() -> Forgotten | None:
        version = _pending(node_id, actor)
        check_revision(node := lock_node(node_id, actor), expected_revision)
        retire(node, version.key.id, PieceStatus.REJECTED, clock.now())
        _step(
            Source(node_id, version.key.id), Happened.REJECTED, PieceStatus.REJECTED, actor
        ).save()
        log.record(actor, *facts_about([node], Event.REJECTED))
        others = Piece.objects.filter(node_id=node_id).exclude(status=PieceStatus.REJECTED)
        return None if others.exists() else Forgotten([node_id])

    decide(actor, check)
    return get_node(node_id, actor=actor)


def keep(node_id: UUID, *, actor: Actor) -> Node:
    """Say that something which lost a source was looked at, and may stay."""
    actor.require(Permission.REVIEW_CONTENT)
    node, _ = open_node(node_id, PIECED, writing=True, actor=actor)
    with transaction.atomic():
        lock_node(node_id, actor)
        flagged = Piece.objects.filter(node_id=node_id, lost=Lost.SOME)
        steps = [_step(Source(node_id, p.key_id), Happened.KEPT, p.status, actor) for p in flagged]
        if not steps:
            raise Conflict("It isn't flagged for review.", code="not_flagged")
        Provenance.objects.bulk_create(steps)
        flagged.update(lost=Lost.NONE)
        log.record(actor, *facts_about([node], Event.REVIEWED))
    return node


def _pending(node_id: UUID, actor: Actor) -> Version:
    actor.require(Permission.REVIEW_CONTENT)
    document = get_document(node_id, writing=True, actor=actor)
    if document.pending is None:
        raise Conflict("It has no version in quarantine.", code="not_quarantined")
    return document.pending


def _step(piece: Source, event: Happened, status: str, actor: Actor) -> Provenance:
    return step(actor.tenant_id, piece, event, status, log.Trace.of(actor))
