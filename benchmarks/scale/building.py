"""Filling a new install through Vak's own writers, in a process that has set Django up."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import islice
from uuid import UUID

from benchmarks.corpus import distinct, own_word
from benchmarks.scale.cast import (
    AGENTS,
    HELD_AGENT,
    MEMBER,
    MEMBER_HAS,
    NEIGHBOUR,
    OWNER,
    TENANT,
    Built,
)
from benchmarks.vak import STEWARD
from benchmarks.vectors import hashed
from governance.holds import place_hold
from governance.retention.changes import Attach, Change, Save, make_change, preview_change
from governance.retention.rules import parse_rules
from lifecycle import clock
from lifecycle.access.actor import Actor, Role, Via
from lifecycle.access.logins import add_user
from lifecycle.access.tokens import issue_token
from lifecycle.catalog.filters import Filter, parse_filter
from lifecycle.catalog.models import Node, NodeQuerySet
from lifecycle.catalog.scopes import Scope, parse_scope, scope_of
from lifecycle.catalog.states import trash
from lifecycle.documents.intake import MAX_BATCH, add_documents
from lifecycle.documents.offers import Offer
from lifecycle.importers.places import Places
from lifecycle.importers.shape import Format, Home, Incoming, Turn
from lifecycle.importers.writer import Writer
from lifecycle.jsontext import Json
from lifecycle.keystore.root import TenantKeys
from lifecycle.people.identities import identities_of, normalise
from lifecycle.pieces.sources import Cited, Origin
from lifecycle.runs.models import ScheduleState
from lifecycle.runs.schedules import create_schedule, set_schedule_state
from lifecycle.tenants.directory import create_tenant, provide_agent
from reconciler.controls import tick_until_settled

_HISTORY = timedelta(days=730)
# Longer ago than a cooling period, so that what a label made due is due now.
_BUILT_AGO = timedelta(days=8)
_BATCH = 1000
_HUGE, _HUGE_LENGTH = 3, 10_000
_MOST_HOLDS = 1000
_LABELS: dict[str, Json] = {
    f"tenant:{TENANT}": {"delete_after": 1825},
    "space:space-0": {"delete_after": 790},
    "space:space-1": {"delete_after": 800, "on_expiry": "review"},
    f"agent:{HELD_AGENT}": {"delete_after": 365},
}


def build(number: int, pool: list[str]) -> Built:
    with clock.shifted(-_BUILT_AGO):
        company = _Company(number, pool)
        company.label()
        messages = company.talk()
        memories, holds = company.remember(), company.hold()
    company.run()
    company.throw_some_away()
    tick_until_settled(actor=company.owner)
    short, huge = company.members().earliest("length"), company.chats().latest("length")
    return Built(number, messages, memories, holds, short.ref, huge.ref, company.tokens())


class _Company:
    def __init__(self, number: int, pool: list[str]) -> None:
        self._number, self._pool, self._draw = number, pool, random.Random(0)
        self.owner = create_tenant(TENANT, OWNER, via=Via.CLI).actor(Via.CLI)
        self._steward = add_user(STEWARD, Role.STEWARD, actor=self.owner).actor(Via.CLI)
        add_user(MEMBER, Role.MEMBER, actor=self.owner)
        for n, name in enumerate(AGENTS):
            provide_agent(name, f"space-{n % 4}", actor=self.owner)

    def chats(self) -> NodeQuerySet:
        return Node.objects.filter(tenant_id=self.owner.tenant_id).conversations().order_by("id")

    def members(self) -> NodeQuerySet:
        return self.chats().filter(self._scope(f"person:{MEMBER}").nodes())

    def label(self) -> None:
        def change(one: Change) -> UUID:
            digest = preview_change(one, actor=self._steward).confirm_digest
            return make_change(one, digest, actor=self._steward)

        for n, (scope, rule) in enumerate(_LABELS.items()):
            rules = parse_rules([{"class": "conversation", **rule}])
            change(Attach(self._scope(scope), change(Save(None, f"Label {n}", "", rules))))

    def talk(self) -> int:
        """Oldest first, as a tenant grows. Gives the number of messages."""
        messages, places = 0, (Places(Home(one), self.owner, dry_run=False) for one in AGENTS)
        writers = [Writer(one, self.owner) for one in places]
        waiting: dict[int, list[Incoming]] = defaultdict(list)
        for n in range(self._number):
            chat = self._chat(n)
            agent = 0 if chat.person == normalise(MEMBER) else self._skewed(len(AGENTS))
            waiting[agent].append(chat)
            messages += len(chat.items)
            if len(waiting[agent]) == _BATCH:
                writers[agent].write(waiting.pop(agent))
        for agent, batch in waiting.items():
            writers[agent].write(batch)
        return messages

    def remember(self) -> int:
        """One memory to every twenty conversations, in tens, each ten derived from one chat."""
        sources = self._every(self.chats().exclude(pk__in=self.members()), self._number // 200)
        counts = dict.fromkeys(sources, 10) | {self.members()[0]: min(MEMBER_HAS, MAX_BATCH)}
        tenant = TenantKeys(self.owner.tenant_id)
        for n, (node, count) in enumerate(counts.items()):
            agent = Actor(node.tenant_id, Role.AGENT, Via.CLI, agent_id=node.agent_id)
            offers = [
                Offer(text, embedding=hashed(text).tolist(), embedding_model="hashed")
                for text in distinct(self._pool, count, str(n))
            ]
            (person,) = identities_of(tenant, [*filter(None, [node.person_id])]).values()
            add_documents(offers, Origin(person, [Cited(node.id, person)]), actor=agent)
        return Node.objects.filter(tenant_id=self.owner.tenant_id, kind="memory").count()

    def hold(self) -> int:
        targets = list(self._hold_targets(min(_MOST_HOLDS, self._number // 10)))
        for n, target in enumerate(targets):
            place_hold(target, f"Claim {n}", matter=f"Matter {n % 40}", actor=self._steward)
        return len(targets)

    def run(self) -> None:
        """A tenth as many runs as conversations: the missed slots of a schedule of each minute."""
        with clock.shifted(-timedelta(minutes=self._number // 10)):
            schedule = create_schedule(AGENTS[0], "* * * * *", actor=self.owner)
        set_schedule_state(schedule.id, ScheduleState.DISABLED, actor=self.owner)

    def throw_some_away(self) -> None:
        for node in self._every(self.chats().exclude(pk__in=self.members()), 20):
            trash(node.id, actor=self._steward)

    def tokens(self) -> dict[str, str]:
        neighbour = create_tenant(NEIGHBOUR, "owner@small.example", via=Via.CLI)
        theirs = neighbour.actor(Via.CLI)
        holders = {
            "owner": issue_token(user=OWNER, actor=self.owner),
            "steward": issue_token(user=STEWARD, actor=self.owner),
            "agent": issue_token(agent=AGENTS[0], actor=self.owner),
            "neighbour": issue_token(user=neighbour.login.email, actor=theirs),
        }
        return {name: secret for name, (_, secret) in holders.items()}

    def _chat(self, n: int) -> Incoming:
        draw, people = self._draw, [self._person()]
        length = 100 if draw.random() < 0.005 else 2 * (1 + int(draw.expovariate(0.6)))
        if n % max(1, self._number // MEMBER_HAS) == 1:
            people = [normalise(MEMBER)]
        elif n % (self._number // _HUGE + 1) == 2:
            length = min(_HUGE_LENGTH, self._number)
        elif draw.random() < 0.02:
            people += [self._person() for _ in range(draw.randint(2, 7))]
            length += 2 * len(people)
        texts = draw.choices(self._pool, k=length)
        texts[-1] += f" {own_word(n)}"
        began = clock.now() - _HISTORY * (1 - n / self._number) - timedelta(hours=3)
        millis = int(began.timestamp() * 1000)
        items: list[Json] = [
            {"role": "assistant" if at % 2 else "user", "content": text}
            for at, text in enumerate(texts)
        ]
        turns = [
            Turn(str(at), people[at // 2 % len(people)], millis + 1000 * at) for at in range(length)
        ]
        details, size = {"metadata": {"person": people[0]}}, sum(map(len, texts))
        return Incoming(b"%d" % n, people[0], items, details, size, False, Format("Bench"), turns)

    def _person(self) -> str:
        return f"person-{self._skewed(self._number // 5)}"

    def _skewed(self, among: int) -> int:
        """Low numbers come up far more often."""
        return int(among * self._draw.random() ** 3)

    def _hold_targets(self, number: int) -> Iterator[Scope | Filter]:
        """An agent, then 2% by words, 2% by a person and a date, 30% people, and conversations."""
        few, since = max(1, number // 50), (clock.now() - _HISTORY / 2).isoformat()
        some = self._every(self.chats().exclude(pk__in=self.members()), number)
        self._draw.shuffle(some)
        nodes = iter(some)
        yield self._scope(f"agent:{HELD_AGENT}")
        for n in self._draw.sample(range(self._number), few):
            yield parse_filter({"words": own_word(n)}, actor=self._steward)
        for node in islice(nodes, few):
            yield parse_filter({"person": str(node.person_id), "since": since}, actor=self._steward)
        for node in islice(nodes, number * 3 // 10):
            yield self._scope(f"person:{node.person_id}")
        yield from map(scope_of, islice(nodes, number - 1 - 2 * few - number * 3 // 10))

    def _every(self, nodes: NodeQuerySet, number: int) -> list[Node]:
        ids: Sequence[UUID] = list(nodes.values_list("id", flat=True))
        return list(nodes.filter(id__among=self._draw.sample(ids, number)))

    def _scope(self, text: str) -> Scope:
        return parse_scope(text, actor=self.owner)
