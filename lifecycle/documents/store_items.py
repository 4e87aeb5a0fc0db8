"""The items of a LangGraph store. Each is a document, found by marks of its namespace and key."""

from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

from lifecycle import clock, jsontext, sql
from lifecycle.access.actor import Actor, Permission
from lifecycle.audit import log
from lifecycle.catalog.models import Node
from lifecycle.documents.choices import Action, choices_of
from lifecycle.documents.embeddings import Embedding, embed
from lifecycle.documents.forgetting import Forgotten
from lifecycle.documents.offers import MAX_DOCUMENT_BYTES, Candidate
from lifecycle.documents.reading import DocumentKind, Version
from lifecycle.documents.recall import LONGEST_QUERY, scores_among
from lifecycle.documents.screening import PREPROCESSING, Screen
from lifecycle.documents.versions import Writer
from lifecycle.errors import InvalidInput, TooLarge
from lifecycle.journal.decisions import decide
from lifecycle.jsontext import Json
from lifecycle.keystore.root import TenantKeys
from lifecycle.pieces import hot
from lifecycle.pieces.bodies import Observation, store_mark
from lifecycle.pieces.opening import open_by_key
from lifecycle.pieces.sources import Origin, settle
from lifecycle.pieces.writing import adding_pieces, lock_for_piece
from lifecycle.search.marks import Marker
from lifecycle.search.texts import data_text
from lifecycle.tenants.admission import lock_ancestors
from lifecycle.threads.names import agent_of

_AT_ONCE = 2000


class Item(NamedTuple):
    namespace: tuple[str, ...]
    key: str
    version: Version
    score: float | None = None

    @property
    def value(self) -> Json:
        """A person may have amended it to plain text."""
        try:
            value = jsontext.parse(self.version.body.content.encode())
        except InvalidInput:
            value = None
        return value if isinstance(value, dict) else {"content": self.version.body.content}


@sql.retrying_deadlocks
def put_item(
    namespace: Sequence[str],
    key: str,
    value: Json,
    *,
    embedding: Embedding | None = None,
    person: str | None = None,
    actor: Actor,
) -> Item:
    """One that names nobody is about whoever the last version was about."""
    actor.require(Permission.WRITE_CONTENT)
    tenant, mark = TenantKeys(actor.tenant_id), store_mark(agent_of(actor), namespace, key)
    candidate = screened_item(namespace, key, value, embedding, actor)
    with adding_pieces(tenant):
        setting = settle(tenant, Origin(person), personal=False, actor=actor)
        sql.lock(sql.Lock.INTAKE, tenant.fingerprint(b"item", mark))
        marker, node = Marker(tenant), None
        for last in _current(tenant, marker, namespace, key, actor)[:1]:
            setting = setting._replace(person_id=setting.person_id or last.version.key.person_id)
            node = lock_for_piece(
                Node.objects.get(pk=last.version.node_id), setting.person_id, actor
            )
            candidate.body.valid_from = last.version.body.valid_from
        writer = Writer(tenant, marker, actor)
        taken = writer.write(candidate, setting, node)
        log.record(actor, *writer.facts)
    return Item(tuple(namespace), key, taken.version)


def delete_item(namespace: Sequence[str], key: str, *, actor: Actor) -> bool:
    """Forget it, and say whether there was one."""
    actor.require(Permission.ORGANISE)
    tenant = TenantKeys(actor.tenant_id)

    def check() -> Forgotten | None:
        found = [one.version for one in _current(tenant, Marker(tenant), namespace, key, actor)]
        for version in found[:1]:
            lock_ancestors(version.place, growing=False)
        return Forgotten(sorted({one.node_id for one in found})) if found else None

    if done := decide(actor, check):
        hot.evict(actor.tenant_id, done.node_ids)
    return done is not None


def find_items(prefix: Sequence[str], key: str | None = None, *, actor: Actor) -> list[Item]:
    """All under a namespace, or the one with a key in it. The last written comes first."""
    actor.require(Permission.READ_CONTENT)
    tenant, found = TenantKeys(actor.tenant_id), dict[object, Item]()
    for one in _current(tenant, Marker(tenant), prefix, key, actor):
        if one.version.is_showing:
            found.setdefault((one.namespace, one.key), one)
    return list(found.values())


def ranked(
    items: list[Item], query: str, embedding: Embedding | None, *, actor: Actor
) -> list[Item]:
    """The best match first. Those that match nothing follow, without a score."""
    key_ids = sorted(one.version.key.id.hex for one in items)
    scores = scores_among(TenantKeys(actor.tenant_id), key_ids, query[:LONGEST_QUERY], embedding)
    scored = (one._replace(score=scores.get(one.version.key.id)) for one in items)
    return sorted(scored, key=lambda one: -(one.score or 0))


def _current(
    tenant: TenantKeys, marker: Marker, prefix: Sequence[str], key: str | None, actor: Actor
) -> list[Item]:
    """Newest first, with versions that wait in quarantine."""
    agent_id, prefix = agent_of(actor), tuple(prefix)
    key_ids = marker.candidates([store_mark(agent_id, prefix, key)])
    found = [
        Item(*name, one)
        for at in range(0, len(key_ids), _AT_ONCE)
        for one in open_by_key(tenant, key_ids[at : at + _AT_ONCE], Observation)
        if one.place.agent_id == agent_id
        and (name := one.body.store_name)
        and (name[0][: len(prefix)] == prefix if key is None else name == (prefix, key))
    ]
    return sorted(found, key=lambda one: (one.version.created_at, one.version.key.id), reverse=True)


def screened_item(
    namespace: Sequence[str], key: str, value: Json, embedding: Embedding | None, actor: Actor
) -> Candidate:
    """Its name is left as it is, or it could not be found again."""
    if len(jsontext.encode(value)) > MAX_DOCUMENT_BYTES:
        raise TooLarge(f"`value` may take at most {MAX_DOCUMENT_BYTES // 1024} KiB.", param="value")
    screen, now = Screen(choices_of(actor.tenant_id), instructions=False), clock.now()
    cleaned = screen.cleaned(value)
    if embedding is None or cleaned != value:
        embedding = embed(data_text(cleaned))
    content = jsontext.encode(cleaned)
    body = Observation(
        document_kind=DocumentKind.STORE_ITEM.value,
        content=content.decode(),
        sha256=sha256(content).hexdigest(),
        subject="/".join([*namespace, key]),
        metadata={"namespace": list(namespace), "key": key},
        findings=screen.findings,
        observed_at=now,
        valid_from=now,
        provenance="agent",
        preprocessing=PREPROCESSING,
        embedding_model=embedding.model if embedding else None,
    )
    return Candidate(body, embedding, screen.calls_for(Action.QUARANTINE))
