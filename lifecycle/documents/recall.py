"""Recalling documents.

What is hidden is left out before anything is ranked or cut to the limit.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple
from uuid import UUID

from django.db import models

from lifecycle import clock, jsontext, sql
from lifecycle.access.actor import Actor, Permission
from lifecycle.audit import log
from lifecycle.audit.events import Event
from lifecycle.catalog.scopes import Scope, ScopeKind
from lifecycle.documents.embeddings import Embedding, embed
from lifecycle.documents.ranking import Ranking
from lifecycle.documents.reading import DocumentKind, Version
from lifecycle.documents.sheets import sheets_of
from lifecycle.errors import InvalidInput
from lifecycle.jsontext import check_text
from lifecycle.keystore.root import TenantKeys
from lifecycle.pieces.bodies import Observation
from lifecycle.pieces.opening import open_by_key

LONGEST_QUERY = 4000
MAX_RECALLED = 1000
_SHOWING = """
    SELECT encode(string_agg(uuid_send(key_id), ''), 'hex'),
        jsonb_object_agg(encode(uuid_send(key_id), 'hex'), votes) FILTER (WHERE votes <> 0)::text
    FROM lifecycle_piece
    WHERE tenant_id = %(tenant)s AND role = %(role)s {}
        AND NOT hidden AND status <> 'quarantined' AND (past_since IS NULL OR past_since > %(now)s)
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
    key_ids, votes = _showing(kind, scopes, actor)
    scores = _filled(ranking, tenant, key_ids).best(votes, limit)
    found = {one.key.id: one for one in open_by_key(tenant, scores, Observation) if one.is_showing}
    if actor.can(Permission.OVERSEE):
        log.record(actor, log.Fact(Event.SEARCHED, "tenant", actor.tenant_id))
    return [Recalled(found[key_id], score) for key_id, score in scores.items() if key_id in found]


def scores_among(
    tenant: TenantKeys, key_ids: list[str], query: str, embedding: Embedding | None
) -> dict[UUID, float]:
    """Of those versions that match at all. Keys are hex, in order. The caller checked who asks."""
    return _filled(_ranking(query, embedding, None), tenant, key_ids).best({}, len(key_ids))


def _filled(ranking: Ranking, tenant: TenantKeys, key_ids: list[str]) -> Ranking:
    for sheet in sheets_of(tenant, key_ids, ranking.head):
        ranking.add(sheet)
    return ranking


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


def _showing(kind: str, scopes: Sequence[Scope], actor: Actor) -> tuple[list[str], dict[str, int]]:
    """The key of each version in scope as hex, in order, and the votes of those that have any."""
    own = [] if actor.can(Permission.OVERSEE) else [_own_scope(actor)]
    within: dict[ScopeKind, set[UUID]] = {}
    for scope in (*own, *scopes):
        ids = scope.ids()
        within[scope.kind] = within.get(scope.kind, ids) & ids
    statement = _SHOWING.format(" ".join(text for one, text in _WITHIN.items() if one in within))
    always = {"tenant": actor.tenant_id, "role": str(kind), "now": clock.now()}
    key_ids: list[str] = []
    votes: dict[str, int] = {}
    for chosen in product(*within.values()):  # A person has an id for each linked identity.
        params = always | {one.value: id_ for one, id_ in zip(within, chosen, strict=True)}
        ((packed, voted),) = sql.run(statement, params)
        key_ids += [packed[at : at + 32] for at in range(0, len(packed or ""), 32)]
        votes |= jsontext.decode(voted or "{}")
    return sorted(key_ids), votes


def _own_scope(actor: Actor) -> Scope:
    if actor.agent_id:
        return Scope(ScopeKind.AGENT, actor.agent_id)
    return Scope(ScopeKind.PERSON, actor.person_id or UUID(int=0))
