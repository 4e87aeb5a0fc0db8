"""Recalling documents, and feedback on what was recalled.

Each version has its own key and nothing decrypted is cached, so a recall opens every current
version in its scope. What is hidden is left out before anything is ranked or cut to the limit.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple
from uuid import UUID

from django.db import models, transaction
from django.db.models import F

from lifecycle import clock, sql
from lifecycle.access.actor import Actor, Permission
from lifecycle.audit import log
from lifecycle.audit.events import Event
from lifecycle.catalog.models import Piece
from lifecycle.catalog.scopes import Scope, ScopeKind
from lifecycle.documents import features
from lifecycle.documents.embeddings import Embedding, embed
from lifecycle.documents.ranking import Ranking
from lifecycle.documents.reading import DocumentKind, Version, get_document
from lifecycle.errors import Conflict, InvalidInput
from lifecycle.jsontext import check_text
from lifecycle.keystore.keys import Source, open_each
from lifecycle.keystore.root import TenantKeys
from lifecycle.pieces.bodies import Observation
from lifecycle.pieces.models import Happened
from lifecycle.pieces.opening import open_by_key
from lifecycle.pieces.writing import lock_node, seal_detail, step
from lifecycle.tenants.admission import lock_ancestors

LONGEST_QUERY = 4000
MAX_RECALLED = 1000
_AT_ONCE = 5000
_SHOWING = """
    SELECT encode(uuid_send(key_id), 'hex'), uuid_send(node_id) || uuid_send(key_id),
        features, votes
    FROM lifecycle_piece
    WHERE tenant_id = %(tenant)s AND role = %(role)s AND key_id < %(before)s {}
        AND NOT hidden AND status <> 'quarantined' AND (past_since IS NULL OR past_since > %(now)s)
    ORDER BY key_id DESC LIMIT %(limit)s
"""
_WITHIN = {
    ScopeKind.PERSON: "AND person_id = %(person)s",
    ScopeKind.AGENT: "AND agent_id = %(agent)s",
    ScopeKind.SPACE: "AND space_id = %(space)s",
}


class Mode(models.TextChoices):
    WORDS = "words"
    VECTOR = "vector"
    BOTH = "both"


class Recalled(NamedTuple):
    version: Version
    score: float


def recall(
    query: str | None = None,
    embedding: Embedding | None = None,
    *,
    mode: str | None = None,
    kind: str = DocumentKind.MEMORY,
    scopes: Sequence[Scope] = (),
    limit: int = 10,
    actor: Actor,
) -> list[Recalled]:
    """The best first, from within all of the scopes. By default it ranks by all that it has."""
    actor.require(Permission.READ_CONTENT)
    ranking, tenant = _ranking(query, embedding, mode), TenantKeys(actor.tenant_id)
    key_ids: list[str] = []
    votes: list[int] = []
    for batch in _showing(kind, scopes, actor):
        rows, opened = open_each(tenant, batch, features.RECORD)
        ranking.add(opened)
        key_ids += [row[0] for row in rows]
        votes += [row[3] for row in rows]
    scores = {UUID(key_ids[at]): score for at, score in ranking.best(votes, limit)} if votes else {}
    found = {one.key.id: one for one in open_by_key(tenant, scores, Observation) if one.is_showing}
    if actor.can(Permission.OVERSEE):
        log.record(actor, log.Fact(Event.SEARCHED, "tenant", actor.tenant_id))
    return [Recalled(found[key_id], score) for key_id, score in scores.items() if key_id in found]


def give_feedback(
    node_id: UUID, *, helpful: bool, note: str | None = None, actor: Actor
) -> Version:
    """Votes are for the current version, and raise or lower it a little in later recalls."""
    actor.require(Permission.WRITE_CONTENT)
    note = None if note is None else check_text(note, "note", 2000)
    version = get_document(node_id, writing=True, actor=actor).shown
    if not version.is_showing:
        raise Conflict("Only an active document takes feedback.", code="not_active")
    own, vote = Source(node_id, version.key.id), 1 if helpful else -1
    detail = seal_detail(version.key, {"helpful": helpful, "note": note})
    with transaction.atomic():
        lock_ancestors(version.place, growing=False)
        lock_node(node_id, actor)
        if not Piece.objects.filter(pk=own.key_id, hidden=False).update(votes=F("votes") + vote):
            raise Conflict("Only an active document takes feedback.", code="not_active")
        by = log.Trace.of(actor)
        step(actor.tenant_id, own, Happened.FEEDBACK, version.status, by, detail=detail).save()
    version.votes += vote
    return version


def _ranking(query: str | None, embedding: Embedding | None, mode: str | None) -> Ranking:
    if query is not None or embedding is None or mode in (Mode.WORDS, Mode.BOTH):
        query = check_text(query or "", "query", LONGEST_QUERY)
    if query and embedding is None and mode != Mode.WORDS:
        embedding = embed(query)
    if embedding is None and mode in (Mode.VECTOR, Mode.BOTH):
        raise InvalidInput(
            "To rank by vector, send an `embedding`, or set VAK_EMBEDDING_MODEL on the server.",
            param="embedding",
        )
    return Ranking(
        None if mode == Mode.VECTOR else query, None if mode == Mode.WORDS else embedding
    )


def _showing(kind: str, scopes: Sequence[Scope], actor: Actor) -> Iterator[list[tuple[Any, ...]]]:
    """In batches, newest first."""
    own = [] if actor.can(Permission.OVERSEE) else [_own_scope(actor)]
    within: dict[ScopeKind, set[UUID]] = {}
    for scope in (*own, *scopes):
        ids = scope.ids()
        within[scope.kind] = within.get(scope.kind, ids) & ids
    statement = _SHOWING.format(" ".join(text for one, text in _WITHIN.items() if one in within))
    always = {"tenant": actor.tenant_id, "role": str(kind), "now": clock.now(), "limit": _AT_ONCE}
    for ids in product(*within.values()):  # A person has an id for each linked identity.
        params = always | {one.value: id_ for one, id_ in zip(within, ids, strict=True)}
        before = UUID(int=2**128 - 1)
        while rows := sql.run(statement, params | {"before": before}):
            yield rows
            if len(rows) < _AT_ONCE:
                break
            before = UUID(rows[-1][0])


def _own_scope(actor: Actor) -> Scope:
    if actor.agent_id:
        return Scope(ScopeKind.AGENT, actor.agent_id)
    return Scope(ScopeKind.PERSON, actor.person_id or UUID(int=0))
