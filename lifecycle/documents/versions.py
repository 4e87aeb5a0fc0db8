"""Storing one version of a document, and what follows from it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from lifecycle import clock, hooks
from lifecycle.access.actor import Actor
from lifecycle.audit import log
from lifecycle.audit.events import Event
from lifecycle.catalog.kinds import Kind
from lifecycle.catalog.models import Node, PieceStatus
from lifecycle.catalog.nodes import new_columns
from lifecycle.documents import features
from lifecycle.documents.offers import Candidate
from lifecycle.documents.reading import Version, node_kind
from lifecycle.documents.succession import Relation, relate, relations, retire_others
from lifecycle.ids import new_id
from lifecycle.keystore.keys import Key, Source, new_keys
from lifecycle.keystore.root import TenantKeys
from lifecycle.pieces.bodies import Observation
from lifecycle.pieces.models import Happened
from lifecycle.pieces.opening import Opened, open_by_key
from lifecycle.pieces.sources import (
    Setting,
)
from lifecycle.pieces.writing import (
    Prints,
    Sealed,
    key_for,
    next_number,
    seal,
    spec_for,
    store,
)
from lifecycle.search.marks import Marker


class Taken(NamedTuple):
    version: Version
    # It was there already, so nothing new is shown.
    is_duplicate: bool = False
    relations: Sequence[Relation] = ()
    may_have_sources: bool = True


@dataclass
class Writer:
    """Writes versions inside one transaction, whose place and person are locked."""

    tenant: TenantKeys
    marker: Marker
    actor: Actor
    # To be audited as the transaction's last step.
    facts: list[log.Fact] = field(default_factory=list)
    # Node ids and their keys, made ahead.
    spare: list[tuple[UUID, Key]] = field(default_factory=list)

    def prepare(self, number: int, kind: Kind, setting: Setting) -> None:
        """Make the keys of so many new nodes in one commit. Every one must then be written."""
        ids = [new_id() for _ in range(number)]
        keys = new_keys(self.tenant, [spec_for(kind, one, setting) for one in ids], setting.sources)
        self.spare = [*zip(ids, keys, strict=True)][::-1]

    def write(
        self,
        candidate: Candidate,
        setting: Setting,
        node: Node | None,
        others: Sequence[Version] = (),
        *,
        carrying: Version | None = None,
        is_repeat: bool = False,
    ) -> Taken:
        """Into a node that is locked, or with None into a new one.

        One that has the sources of the version that it is `carrying` on has its flag too.
        """
        (body, _, is_quarantined), (place, person_id, _) = candidate, setting
        kind, now = node_kind(body.document_kind), clock.now()
        if node:
            node_id, key = node.id, key_for(self.tenant, kind, node.id, setting)
        else:
            if not self.spare:
                self.prepare(1, kind, setting)
            node_id, key = self.spare.pop()
        piece = sealed_version(key, node_id, candidate, setting, now)
        if node:
            piece.number, piece.event = next_number(node_id), Happened.AMENDED.value
        if carrying:
            piece.lost = carrying.lost
        if carrying and is_repeat:
            piece.event, piece.votes = Happened.REPEATED.value, carrying.votes
        if is_quarantined:
            fact = log.Fact(Event.QUARANTINED, kind, node_id)
            self.facts.append(fact._replace(space_id=place.space_id, agent_id=place.agent_id))
        elif node:
            retire_others(node, piece.number, now, but_pending=is_repeat)
        marks = body.marks((place.space_id, place.agent_id, person_id))
        prints = Prints(self.marker.generation, self.marker.prints(marks))
        new_node = None if node else new_columns(kind, place, now)
        revision = store(piece, log.Trace.of(self.actor), now, prints, new_node=new_node)
        version = Opened(
            *(key, body, place, node_id, kind, revision, True),
            *(piece.role, piece.number, piece.status, now, piece.past_since, piece.due_at),
            lost=piece.lost,
            votes=piece.votes,
        )
        found = [] if is_quarantined else list(relations(body, others))
        if found:
            self.facts += relate(Source(node_id, key.id), body, found, self.actor)
        if any(one.event is Happened.SUPERSEDED for one in found):
            version = open_by_key(self.tenant, [key.id], Observation)[0]
        return Taken(version, False, found, bool(setting.sources))


def sealed_version(
    key: Key, node_id: UUID, candidate: Candidate, setting: Setting, now: datetime
) -> Sealed:
    body, embedding, is_quarantined = candidate
    piece = seal(key, node_id, body.document_kind, body, setting.sources)
    ranked_by = features.pack(f"{body.subject or ''} {body.content}", *(embedding or ()))
    piece.features = key.seal(ranked_by, features.RECORD)
    piece.size += len(piece.features)
    if body.valid_to:
        piece.past_since = piece.expires_at = max(body.valid_to, now)
        own = node_kind(body.document_kind), setting.place, node_id
        piece.due_at = hooks.due_dates.end_of_history(*own, piece.past_since)
    if is_quarantined:
        piece.status = PieceStatus.QUARANTINED.value
    return piece
