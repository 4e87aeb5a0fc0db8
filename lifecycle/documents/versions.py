"""Storing one version of a document, and what follows from it."""

from collections.abc import Sequence
from typing import NamedTuple

from lifecycle import clock, hooks
from lifecycle.access.actor import Actor
from lifecycle.audit import log
from lifecycle.audit.events import Event
from lifecycle.catalog.models import Node, PieceStatus
from lifecycle.catalog.nodes import create_node
from lifecycle.documents import features
from lifecycle.documents.offers import Candidate
from lifecycle.documents.reading import Version, node_kind
from lifecycle.documents.succession import Relation, relate, relations, retire_earlier
from lifecycle.keystore.keys import Source
from lifecycle.keystore.root import TenantKeys
from lifecycle.pieces.bodies import Observation
from lifecycle.pieces.models import Happened
from lifecycle.pieces.opening import Opened, open_by_key
from lifecycle.pieces.sources import (
    Setting,
)
from lifecycle.pieces.writing import (
    Prints,
    key_for,
    next_number,
    seal,
    store,
)
from lifecycle.search.marks import Marker


class Taken(NamedTuple):
    version: Version
    sources: Sequence[Source]
    # It was there already, so nothing new is shown.
    is_duplicate: bool = False
    relations: Sequence[Relation] = ()


def write_version(
    tenant: TenantKeys,
    marker: Marker,
    candidate: Candidate,
    setting: Setting,
    node: Node | None,
    others: Sequence[Version],
    actor: Actor,
    repeating: Version | None = None,
) -> Taken:
    (body, embedding, is_quarantined), (place, person_id, sources) = candidate, setting
    kind, now, by = node_kind(body.document_kind), clock.now(), log.Trace.of(actor)
    node_id = node.id if node else create_node(kind, place, person_id=person_id)
    key = key_for(tenant, kind, node_id, setting)
    piece = seal(key, node_id, body.document_kind, body, sources)
    ranked_by = features.pack(f"{body.subject or ''} {body.content}", *(embedding or ()))
    piece.features = key.seal(ranked_by, features.RECORD)
    piece.size += len(piece.features)
    if node:
        piece.number, piece.event = next_number(node_id), Happened.AMENDED.value
    if repeating:
        piece.event, piece.votes = Happened.REPEATED.value, repeating.votes
    if body.valid_to:
        piece.past_since = max(body.valid_to, now)
        own = node or Node.objects.get(pk=node_id)
        piece.due_at = hooks.due_dates.end_of_history(own, piece.past_since)
    if is_quarantined:
        piece.status = PieceStatus.QUARANTINED.value
    elif node:
        retire_earlier(node, piece.number, now)
    sure, likely = body.marks((place.space_id, place.agent_id, person_id))
    revision = store(piece, by, now, Prints(marker.generation, marker.prints(sure + likely)))
    found = [] if is_quarantined else list(relations(body, others))
    facts = relate(Source(node_id, key.id), body, found, actor) if found else []
    if is_quarantined:
        facts.append(
            log.Fact(
                Event.QUARANTINED, kind, node_id, space_id=place.space_id, agent_id=place.agent_id
            )
        )
    log.record(actor, *facts)
    if any(one.event is Happened.SUPERSEDED for one in found):
        return Taken(open_by_key(tenant, [key.id], Observation)[0], sources, relations=found)
    version = Opened(
        key,
        body,
        place,
        node_id,
        kind,
        revision,
        True,
        piece.role,
        piece.number,
        piece.status,
        now,
        piece.past_since,
        piece.due_at,
        "",
        piece.votes,
    )
    return Taken(version, sources, relations=found)
