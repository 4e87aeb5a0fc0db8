"""Storing a batch of imported conversations: sealed, indexed, and all or none."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db import transaction

from lifecycle import clock, hooks, sql
from lifecycle.access.actor import Actor
from lifecycle.audit import log
from lifecycle.audit.events import Event
from lifecycle.catalog.kinds import Kind
from lifecycle.catalog.meters import charge
from lifecycle.catalog.models import Node, Participant, Place, State
from lifecycle.catalog.states import NodeMoved
from lifecycle.conversations.details import seal_details
from lifecycle.conversations.entries import MAX_ITEMS, NONCE_LENGTH, Entry, make_entries
from lifecycle.conversations.models import Details
from lifecycle.conversations.retractions import ItemRetracted
from lifecycle.conversations.segments import pack_blocks, write_segments
from lifecycle.conversations.speakers import key_spec
from lifecycle.importers.shape import Incoming
from lifecycle.journal.decisions import apply_again
from lifecycle.jsontext import encode
from lifecycle.keystore import database, fingerprints
from lifecycle.keystore.keys import Key, erased_among, provide_keys
from lifecycle.keystore.root import TenantKeys
from lifecycle.people.identities import provide_people
from lifecycle.search.index import Fingerprinter, write_entries
from lifecycle.search.texts import data_text, item_text
from lifecycle.search.words import distinct_words
from lifecycle.tenants.admission import lock_ancestors

_NODE_COLUMNS = {
    **dict.fromkeys(("tenant_id", "space_id", "agent_id", "id", "person_id"), "uuid"),
    **dict.fromkeys(("kind", "state", "restores_to"), "text"),
    **dict.fromkeys(("created_at", "last_activity"), "timestamptz"),
    **dict.fromkeys(("revision", "size", "length", "sealed"), "int8"),
    "head": "bytea",
    "retracted": "int4",
    "index_due": "bool",
    "expired": "bool",
    "imported": "bool",
    "retain_days": "int4",
    "expire_days": "int4",
    "on_expiry": "text",
    "due_at": "timestamptz",
}
_PARTICIPANT_COLUMNS = dict.fromkeys(("tenant_id", "node_id", "key_id", "person_id"), "uuid")
_DETAILS_COLUMNS = {
    **dict.fromkeys(("tenant_id", "node_id", "key_id", "id"), "uuid"),
    "revision": "int8",
    "body": "bytea",
}


@dataclass
class Totals:
    conversations: int = 0
    messages: int = 0
    people: int = 0
    skipped: int = 0


class Writer:
    def __init__(self, place: Place, actor: Actor) -> None:
        self.totals = Totals()
        self._place = place
        self._actor = actor
        self._tenant = TenantKeys(actor.tenant_id)
        self._printer = Fingerprinter.newest(self._tenant)

    def write(self, batch: Sequence[Incoming]) -> None:
        tenant_id = self._place.tenant_id
        with transaction.atomic(durable=True):
            sql.lock(sql.Lock.IMPORT, tenant_id)
            lock_ancestors(self._place, growing=True)
            new, dropped = self._not_yet_stored(batch)
            people, new_people = provide_people(
                self._tenant, {one.person for one in new.values() if one.person}
            )
            lock_ancestors(self._place, people.values(), growing=True)
            if new:
                self._store(self._with_keys(new, people))
                self._record(len(new), dropped)
        self.totals.conversations += len(new)
        self.totals.messages += sum(len(one.items) for one in new.values())
        self.totals.people += new_people
        self.totals.skipped += len(batch) - len(new)

    def _print(self, incoming: Incoming, *, for_anyone: bool = False) -> UUID:
        """A record that names nobody is a separate conversation for each person who gets it."""
        whose = () if for_anyone else (incoming.person,)
        return self._tenant.fingerprint(b"import", encode((incoming.import_id, *whose)))

    def _not_yet_stored(self, batch: Sequence[Incoming]) -> tuple[dict[UUID, Incoming], set[UUID]]:
        """Leave out what is here, or was erased under whichever person it was given to.

        A known fingerprint with neither a node nor a tombstone was cut off by a crash or dropped
        by a restore. It is stored again, with the id and key that it had. Those ids come second.
        """
        by_print = {self._print(one): one for one in batch}
        loose = {
            p: self._print(one, for_anyone=True) for p, one in by_print.items() if one.names_nobody
        }
        known = fingerprints.look_up([*by_print, *loose.values()])
        erased = erased_among(known.values())
        done = erased.union(Node.objects.filter(pk__in=known.values()).values_list("id", flat=True))
        new = {
            print_: one
            for print_, one in by_print.items()
            if known.get(print_) not in done and known.get(loose.get(print_, print_)) not in erased
        }
        return new, {known[print_] for print_ in new if print_ in known}

    def _with_keys(
        self, new: dict[UUID, Incoming], people: dict[str, UUID]
    ) -> list[tuple[UUID, Key, Incoming]]:
        tenant_id = self._place.tenant_id
        with database.writing(tenant_id):
            node_ids = fingerprints.claim(tenant_id, new)
            fingerprints.point(
                tenant_id,
                {
                    self._print(one, for_anyone=True): node_ids[p]
                    for p, one in new.items()
                    if one.names_nobody
                },
            )
            specs = [
                key_spec(self._place, node_ids[print_], people.get(one.person or ""))
                for print_, one in new.items()
            ]
            keys = provide_keys(self._tenant, specs)
        return list(zip((spec.subject_id for spec in specs), keys, new.values(), strict=True))

    def _record(self, stored: int, dropped: set[UUID]) -> None:
        """What was trashed or retracted before a restore dropped it must come back hidden."""
        tenant_id, space_id, agent_id = self._place
        repeated = []
        if dropped:
            repeated = apply_again(tenant_id, (NodeMoved, ItemRetracted), dropped)
            back = Node.objects.filter(id__among=dropped)
            hooks.due_dates.reschedule(tenant_id, back, clock.now())
        fact = log.Fact(
            Event.IMPORTED,
            "space",
            space_id or tenant_id,
            space_id=space_id,
            agent_id=agent_id,
            amount=stored,
        )
        log.record(self._actor, fact)
        log.append(tenant_id, repeated)

    def _store(self, batch: list[tuple[UUID, Key, Incoming]]) -> None:
        tenant_id, now = self._place.tenant_id, clock.now()
        terms = hooks.due_dates.for_new(Kind.CONVERSATION, self._place, now)
        retention = [terms[name] for name in _NODE_COLUMNS if name in terms]
        nodes, segments, details, stored = [], [], [], 0
        for node_id, key, incoming in batch:
            blocks = list(pack_blocks(_entries(incoming, key, now), {key.id.bytes: key}, 0, b""))
            segments += [(node_id, block) for block in blocks]
            size = sum(len(block.packed.body) for block in blocks)
            if incoming.details:
                details_id, body = seal_details(key, incoming.details)
                details.append((tenant_id, node_id, key.id, details_id, 0, body))
                size += len(body)
            stored += size
            length, head = len(incoming.items), blocks[-1].link if blocks else b""
            named = key.person_id if incoming.details.get("metadata", {}).get("person") else None
            nodes.append(
                (
                    *self._place,
                    node_id,
                    named,
                    Kind.CONVERSATION,
                    State.ACTIVE,
                    State.ACTIVE,
                    now,
                    now,
                    0,
                    size,
                    length,
                    length,
                    head,
                    0,
                    False,
                    False,
                    True,
                    *retention,
                )
            )
        parts = ((tenant_id, node_id, key.id, key.person_id) for node_id, key, _ in batch)
        sql.copy_rows(Node, _NODE_COLUMNS, nodes)
        sql.copy_rows(Participant, _PARTICIPANT_COLUMNS, parts)
        sql.copy_rows(Details, _DETAILS_COLUMNS, details)
        write_segments(tenant_id, segments)
        # A generator, so that PostgreSQL indexes one row while we split the next into words.
        words = ((node_id, len(one.items), 0, self._words(one)) for node_id, _, one in batch)
        write_entries(tenant_id, self._printer, words)
        charge(self._place, stored)

    def _words(self, incoming: Incoming) -> bytes:
        text = "\n".join([*map(item_text, incoming.items), data_text(incoming.details)])
        return self._printer.array(distinct_words(text))


def _entries(incoming: Incoming, key: Key, at: datetime) -> Iterator[Entry]:
    for start in range(0, len(incoming.items), MAX_ITEMS):
        items = incoming.items[start : start + MAX_ITEMS]
        # Not random, so that an item stored again after a restore has the id that it had.
        nonce = key.fingerprint(b"import:%d" % start, NONCE_LENGTH // 2).hex()
        yield from make_entries(items, nonce, at, key.id.bytes)
