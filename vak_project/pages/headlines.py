"""What a list or a heading says of a node of any kind."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog.kinds import DOCUMENTS, PIECED, TRACKED, Kind
from lifecycle.catalog.models import Node
from lifecycle.conversations.summaries import summarise
from lifecycle.documents.reading import Document, list_documents, may_read
from lifecycle.keystore.root import TenantKeys
from lifecycle.people.identities import identities_of
from lifecycle.pieces.bodies import Body, Draft, Observation, Said, TurnLink, Upload
from lifecycle.pieces.opening import Opened, having, open_listed

_LONGEST_TITLE = 90


class Headline(NamedTuple):
    title: str | None = None
    people: Sequence[str] = ()
    # Of anything but a conversation: the piece that stands for it.
    piece: Opened[Body] | None = None


def headlines(nodes: Sequence[Node], actor: Actor, which: str = "all") -> dict[UUID, Headline]:
    """Empty for a role that reads no content. `which` is the list that documents are on."""
    found = dict.fromkeys((node.id for node in nodes), Headline())
    talks = [node for node in nodes if node.kind == Kind.CONVERSATION]
    found |= {key: Headline(*summary) for key, summary in summarise(talks, actor=actor).items()}
    others = [node for node in nodes if node.kind in PIECED and node.is_readable]
    if not (others and actor.can(Permission.READ_CONTENT)):
        return found
    pieces = _leading(others, actor, which)
    person_ids = {one.key.person_id for one in pieces if one.key.person_id}
    known = identities_of(TenantKeys(actor.tenant_id), person_ids)
    for one in pieces:
        people = [known[one.key.person_id]] if one.key.person_id in known else []
        found[one.node_id] = Headline(_title(one, actor), people, one)
    return found


def _leading(nodes: Sequence[Node], actor: Actor, which: str) -> list[Opened[Body]]:
    opened, found = open_listed(nodes, actor=actor), list[Opened[Body]]()
    documents = list_documents(which="all", actor=actor).filter(pk__in=opened)
    listed = set(documents.values_list("id", flat=True))
    for node in nodes:
        pieces = opened[node.id]
        if node.kind not in DOCUMENTS:
            named = [one for one in pieces if isinstance(one.body, Upload | TurnLink | Said)]
            showing = [one for one in named if one.is_showing]
            found += showing[:1] if node.kind in TRACKED else showing[-1:]
        elif node.id in listed and (versions := having(Observation, pieces)):
            found.append(Document(node, versions).listed(which))
    return found


def _title(piece: Opened[Body], actor: Actor) -> str | None:
    match piece.body:
        case Observation(subject=subject, content=content):
            (version,) = having(Observation, [piece])
            text = content if piece.kind == Kind.MEMORY else subject
            title = text if may_read(version, actor) else None
        case Said(headline=title) | Draft(title=title) | Upload(name=title) | TurnLink(label=title):
            pass
    title = " ".join((title or "")[: 4 * _LONGEST_TITLE].split())
    return title[: _LONGEST_TITLE - 1] + "…" if len(title) > _LONGEST_TITLE else title or None
