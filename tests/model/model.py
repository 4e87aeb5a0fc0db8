"""What the promise says of a tenant, worked out from what was asked of it. It reads no store."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from uuid import UUID

COOLING, TRASH = timedelta(7), timedelta(30)


@dataclass(eq=False)
class Text:
    """A message, a memory or an artifact."""

    words: str
    kind: str
    node: UUID
    key: UUID
    person: UUID | None
    agent: UUID
    at: datetime
    sources: list["Text"]


@dataclass
class Label:
    since: datetime
    retain_for: int | None
    delete_after: int | None


@dataclass
class Model:
    texts: list[Text] = field(default_factory=list)
    # Those that the database has. A restore drops the newer ones.
    present: set[Text] = field(default_factory=set)
    destroyed: set[Text] = field(default_factory=set)
    trashed: dict[UUID, datetime] = field(default_factory=dict)
    shared: set[UUID] = field(default_factory=set)
    # What each standing hold is on: an id, or a text's words.
    holds: dict[UUID, UUID | str] = field(default_factory=dict)
    released: dict[UUID, datetime] = field(default_factory=dict)
    # Each agent's labels for conversations, oldest first.
    labels: dict[UUID, list[Label]] = field(default_factory=dict)

    def living(self, node=None):
        found = (one for one in self.texts if one in self.present and one not in self.destroyed)
        return [one for one in found if node in (None, one.node)]

    def is_held(self, node, by=None):
        """A hold covers a node whole, with whatever was derived from it."""
        own = [one for one in self.texts if one.node == node and one not in self.destroyed]
        names = {name for one in own for name in (one.node, one.person, one.agent)}
        names |= {one.words for one in self.living(node)}
        sources = {s.node for one in own for s in one.sources if s not in self.destroyed}
        held = not names.isdisjoint([by] if by else self.holds.values())
        return held or any(self.is_held(one, by) for one in sources)

    def is_hidden(self, text, erasing):
        """`erasing` has the ids of the nodes and people that an erasure has fenced."""
        if text in self.destroyed or text.node in self.trashed:
            return True
        if {text.node, text.person} & erasing:
            return True
        return bool(text.sources) and all(self.is_hidden(one, erasing) for one in text.sources)

    def is_kept(self, text, now):
        label = self.labels.get(text.agent, [None])[-1]
        if text.kind != "conversation" or text not in self.present:
            return False
        return bool(label and self._idle(text, now) < timedelta(label.retain_for or 0))

    def may_expire(self, text, now):
        if now < self.released.get(text.node, now - COOLING) + COOLING:
            return False
        if now >= self.trashed.get(text.node, now) + TRASH:
            return True
        for label in reversed(self.labels.get(text.agent, [])):
            if text.kind != "conversation" or label.delete_after is None:
                return False
            if self._idle(text, now) < timedelta(label.delete_after):
                return False
            if now >= label.since + COOLING:
                return True
        return False

    def why_not_destroy(self, text, going, requested, now):
        """Nothing, if it may go along with `going`. `requested` has the approved scopes' ids."""
        if self.is_held(text.node):
            return "it was held"
        if self.is_kept(text, now):
            return "it had a minimum keep"
        gone = going | self.destroyed
        is_orphan = text.sources and all(one in gone for one in text.sources)
        if {text.node, text.person} & requested or is_orphan or self.may_expire(text, now):
            return None
        return "nobody asked for that"

    def _idle(self, text, now):
        own = [one.at for one in self.present if one.node == text.node]
        return now - max(own, default=text.at)
