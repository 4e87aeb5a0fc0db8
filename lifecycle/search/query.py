"""Searching: the index narrows the field, and decrypting confirms each hit."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar
from uuid import UUID

from lifecycle.access.actor import Actor, Permission, Role
from lifecycle.audit import log
from lifecycle.audit.events import Event
from lifecycle.catalog.kinds import PIECED, Kind
from lifecycle.catalog.models import Node, NodeQuerySet
from lifecycle.conversations.opening import Conversation, open_many
from lifecycle.conversations.shapes import as_written
from lifecycle.conversations.summaries import title_of
from lifecycle.errors import Damaged, Gone, InvalidInput
from lifecycle.jsontext import check_text
from lifecycle.keystore.root import TenantKeys
from lifecycle.pieces.bodies import Comment
from lifecycle.pieces.opening import open_stored
from lifecycle.search.candidates import Index
from lifecycle.search.index import texts_of
from lifecycle.search.texts import spoken_text
from lifecycle.search.words import distinct_words, phrase, word_stream

LONGEST_QUERY = 1000
_TERMS = re.compile(r'["“”]([^"“”]+)["“”]|(\S+)')
_OPEN_AT_ONCE = 50
_SNIPPET_SIDE = 70
_UNSEARCHED = "It is damaged, so it could not be searched."

# Each term as it stands in a word stream, and as it was typed.
Terms = dict[bytes, str]
Name = TypeVar("Name")


class Hit(NamedTuple):
    node_id: UUID
    # None when the match is in the metadata.
    item_id: str | None
    snippet: str
    # It can't be read, so it can't be ruled out.
    damaged: bool = False
    kind: str = Kind.CONVERSATION


def search(text: str, *, actor: Actor, within: NodeQuerySet | None = None) -> Iterator[Hit]:
    """One hit for each readable node that has every term, newest activity first.

    A term is a whole word, or a phrase in double quotes. Hits are confirmed as they are taken.
    """
    actor.require(Permission.READ_CONTENT)
    terms = parse_terms(text)
    nodes = (Node.objects.all() if within is None else within).visible_to(actor).readable()
    if actor.can(Permission.OVERSEE):
        log.record(actor, log.Fact(Event.SEARCHED, "tenant", actor.tenant_id))
    return hits(actor.tenant_id, nodes, terms, for_guest=actor.role is Role.GUEST)


def parse_terms(text: str) -> Terms:
    text = check_text(text, "search text", LONGEST_QUERY)
    terms = {found: term for q, w in _TERMS.findall(text) if (found := phrase(term := q or w))}
    if not terms:
        raise InvalidInput("Search for at least one word.", param="q")
    return terms


def hits(
    tenant_id: UUID,
    nodes: NodeQuerySet,
    terms: Terms,
    *,
    hidden_too: bool = False,
    for_guest: bool = False,
) -> Iterator[Hit]:
    """The search itself. The caller has checked who asks, and for which nodes."""
    tenant = TenantKeys(tenant_id)
    for run in Index(tenant).newest_first(nodes, words_of(terms)):
        asked = [(node_id, kind, {None: terms}) for node_id, kind in run]
        for _, hit in confirmed(tenant, asked, hidden_too=hidden_too, for_guest=for_guest):
            yield hit


def words_of(terms: Terms) -> set[bytes]:
    return distinct_words(" ".join(terms.values()))


def confirmed(
    tenant: TenantKeys,
    asked: Sequence[tuple[UUID, str, Mapping[Name, Terms]]],
    *,
    hidden_too: bool,
    for_guest: bool = False,
) -> Iterator[tuple[Name, Hit]]:
    """Each node comes with its kind and the searches to try on it. Each hit names its search."""
    for start in range(0, len(asked), _OPEN_AT_ONCE):
        some = asked[start : start + _OPEN_AT_ONCE]
        opened, damaged = open_many(tenant, [one[0] for one in some], hidden_too=hidden_too)
        pieced = [node_id for node_id, kind, _ in some if kind in PIECED]
        pieces = open_stored(tenant, pieced, hidden_too=hidden_too, damaged=damaged)
        for node_id, kind, searches in some:
            texts: Iterable[tuple[str | None, str]]
            if node_id not in opened:
                texts = (
                    (None, one.text())
                    for one in pieces.get(node_id, ())
                    if not (for_guest and isinstance(one.body, Comment))
                )
            elif for_guest:
                texts = _spoken_in(opened[node_id])
            else:
                texts = texts_of(opened[node_id], hidden_too=hidden_too)
            unsettled = dict(searches)
            try:
                for name, found in () if node_id in damaged else _confirm(texts, searches):
                    del unsettled[name]
                    yield name, Hit(node_id, *found, kind=kind)
            except Gone:
                continue
            except Damaged as error:
                damaged[node_id] = error
            for name in unsettled if node_id in damaged else ():
                yield name, Hit(node_id, None, _UNSEARCHED, True, kind)


def _spoken_in(conversation: Conversation) -> Iterator[tuple[str | None, str]]:
    """No more than a guest's transcript has, or a search would read out the rest."""
    for entry in conversation.walk():
        if not entry.is_placeholder:
            for item in as_written(entry, conversation.hidden):
                yield str(item["id"]), spoken_text(item)
    yield None, title_of(conversation, spoken_only=True) or ""


def _confirm(
    texts: Iterable[tuple[str | None, str]], searches: Mapping[Name, Terms]
) -> Iterator[tuple[Name, tuple[str | None, str]]]:
    """For each search whose every term they have, the item and the snippet of its first match."""
    missing = {name: dict(terms) for name, terms in searches.items()}
    first: dict[Name, tuple[str | None, str]] = {}
    for item_id, text in texts:
        stream = word_stream(text)
        for name, terms in [*missing.items()]:
            for found in [one for one in terms if one in stream]:
                term = terms.pop(found)
                if name not in first:
                    first[name] = item_id, _snippet(text, term)
            if not terms:
                del missing[name]
                yield name, first[name]
        if not missing:
            return


def _snippet(text: str, term: str) -> str:
    word = re.escape(term)
    match = re.search(rf"\b{word}\b", text, re.IGNORECASE) or re.search(word, text, re.IGNORECASE)
    first, last = match.span() if match else (0, _SNIPPET_SIDE)
    start, stop = max(0, first - _SNIPPET_SIDE), last + _SNIPPET_SIDE
    return "…" * (start > 0) + " ".join(text[start:stop].split()) + "…" * (stop < len(text))
