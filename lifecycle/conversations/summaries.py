"""What a list shows of a conversation: a title, and who took part."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple
from uuid import UUID

from lifecycle.access.actor import Actor, Permission, Role
from lifecycle.audit import log
from lifecycle.audit.events import Event
from lifecycle.catalog.models import Node, Participant
from lifecycle.conversations.details import read_details
from lifecycle.conversations.opening import Conversation, open_many
from lifecycle.conversations.shapes import as_written
from lifecycle.errors import Damaged, Gone, StoreUnavailable
from lifecycle.keystore.root import TenantKeys
from lifecycle.people.identities import identities_of
from lifecycle.search.texts import item_text, spoken_text

_LONGEST_TITLE = 90
_OPENING_ENTRIES = 8


class Summary(NamedTuple):
    title: str | None = None
    people: Sequence[str] = ()


def summarise(nodes: Sequence[Node], *, actor: Actor) -> dict[UUID, Summary]:
    """Empty for a role that reads no content. A hidden node has no title, an erased one nothing."""
    summaries = dict.fromkeys((node.id for node in nodes), Summary())
    if not nodes or not actor.can(Permission.READ_CONTENT):
        return summaries
    tenant = TenantKeys(actor.tenant_id)
    stored = Node.objects.visible_to(actor).stored().filter(pk__in=summaries)
    ids = list(stored.values_list("id", flat=True))
    people = defaultdict(list)
    parts = (
        Participant.objects.filter(node_id__in=ids, erasure_id=None)
        .exclude(person=None)
        .order_by("key_id")
    )
    for node_id, person_id in parts.values_list("node_id", "person_id"):
        people[node_id].append(person_id)
    identities = identities_of(tenant, {one for group in people.values() for one in group})
    titles = {}
    # One damaged conversation shouldn't take the whole list down. Opening it says what is wrong.
    tiered, can_fetch = set(stored.filter(tiered__gt=0).values_list("id", flat=True)), True
    for node_id, conversation in open_many(tenant, ids)[0].items():
        try:
            if can_fetch or node_id not in tiered:
                titles[node_id] = title_of(conversation, spoken_only=actor.role is Role.GUEST)
        except (Damaged, Gone):
            continue
        except StoreUnavailable:
            can_fetch = False  # Each try would wait as long again.
    for node_id in ids:
        summaries[node_id] = Summary(
            titles.get(node_id),
            [identities[one] for one in dict.fromkeys(people[node_id]) if one in identities],
        )
    if ids and actor.can(Permission.OVERSEE):
        log.record(actor, log.Fact(Event.LISTED, "tenant", actor.tenant_id, amount=len(ids)))
    return summaries


def title_of(conversation: Conversation, *, spoken_only: bool = False) -> str | None:
    """The metadata's title, or else the first words that a user said."""
    title = read_details(conversation)["metadata"].get("title")
    if not (title and isinstance(title, str)):
        opening = islice(conversation.walk(first=_OPENING_ENTRIES), _OPENING_ENTRIES)
        items = (item for entry in opening for item in as_written(entry, conversation.hidden))
        said = None
        for item in filter(spoken_text, items) if spoken_only else items:
            if item.get("role") == "user":
                said = item
                break
            said = said or item
        title = item_text({"content": said.get("content")}) if said else ""
    title = " ".join(title[: 4 * _LONGEST_TITLE].split())
    return title[: _LONGEST_TITLE - 1] + "…" if len(title) > _LONGEST_TITLE else title or None
