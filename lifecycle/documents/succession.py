"""How one version or memory takes the place of another."""

from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import F, Q

from lifecycle import clock, hooks
from lifecycle.access.actor import Actor
from lifecycle.audit import log
from lifecycle.audit.events import Event
from lifecycle.catalog.models import Lost, Node, Piece, PieceStatus
from lifecycle.catalog.states import facts_about
from lifecycle.documents.reading import Version
from lifecycle.keystore.keys import Source
from lifecycle.pieces.bodies import Observation
from lifecycle.pieces.models import Happened, Provenance
from lifecycle.pieces.writing import step
from lifecycle.search.likeness import likeness, stems

# The share of their stems that two memories have in common, from which on each is proposed.
NEAR_DUPLICATE, POSSIBLE_CONFLICT = 0.8, 0.5
_FOREVER = datetime.max.replace(tzinfo=UTC)
_MIRRORED = {Happened.SUPERSEDES: Happened.SUPERSEDED, Happened.SUPERSEDED: Happened.SUPERSEDES}


class Relation(NamedTuple):
    """How a new memory stands to one that is there."""

    event: Happened
    other: Version


def same_subject(ours: Observation, theirs: Observation) -> bool:
    return bool(ours.subject) and _folded(ours.subject) == _folded(theirs.subject)


def says_the_same(ours: Observation, theirs: Observation) -> bool:
    """A different subject, period or metadata makes it a new observation of the same words."""
    return (
        (ours.sha256, ours.subject, ours.metadata, ours.valid_to)
        == (theirs.sha256, theirs.subject, theirs.metadata, theirs.valid_to)
        and ours.valid_from in (theirs.valid_from, ours.observed_at)
        and set(ours.supersedes) <= set(theirs.supersedes)
    )


def relations(ours: Observation, others: Sequence[Version]) -> Iterator[Relation]:
    """A rule, or the writer, can have one memory supersede another. Likeness only proposes."""
    words = set(stems(ours.content)) if others else set()
    has_ended = (ours.valid_to or _FOREVER) <= clock.now()
    for other in others:
        theirs = other.body
        overlaps = max(ours.valid_from, theirs.valid_from) < min(
            ours.valid_to or _FOREVER, theirs.valid_to or _FOREVER
        )
        alike = likeness(words, set(stems(theirs.content)))
        if other.node_id in ours.supersedes:
            yield Relation(Happened.SUPERSEDES, other)
        elif overlaps and same_subject(ours, theirs) and not says_the_same(ours, theirs):
            is_later = ours.observed_at >= theirs.observed_at
            outcome = Happened.SUPERSEDES if is_later else Happened.SUPERSEDED
            yield Relation(Happened.CONFLICT if has_ended else outcome, other)
        elif alike >= NEAR_DUPLICATE:
            yield Relation(Happened.NEAR_DUPLICATE, other)
        elif overlaps and alike >= POSSIBLE_CONFLICT:
            yield Relation(Happened.POSSIBLE_CONFLICT, other)


def relate(
    own: Source, ours: Observation, found: Sequence[Relation], actor: Actor
) -> list[log.Fact]:
    """Record each relation on both sides, and retire each loser. Gives the facts to audit."""
    steps, facts, by = [], [], log.Trace.of(actor)
    for event, other in found:
        theirs = Source(other.node_id, other.key.id)
        sides = {own: (event, theirs, ours), theirs: (_MIRRORED.get(event, event), own, other.body)}
        for piece, (what, peer, _) in sides.items():
            status = PieceStatus.ACTIVE
            if what is Happened.SUPERSEDED:
                status, node = PieceStatus.SUPERSEDED, Node.objects.get(pk=piece.node_id)
                # It stays current until the one that replaces it becomes valid.
                retire(node, piece.key_id, status, max(clock.now(), sides[peer][2].valid_from))
                facts += facts_about([node], Event.SUPERSEDED, cause_id=peer.node_id)
            steps.append(step(actor.tenant_id, piece, what, status, by, other_id=peer.node_id))
    Provenance.objects.bulk_create(steps)
    return facts


def retire(node: Node, key_id: UUID, status: PieceStatus, since: datetime) -> None:
    """Make a version history from that time on, unless it already is by then."""
    Node.objects.filter(pk=node.id).stored().update(revision=F("revision") + 1)
    due_at = _end_of_history(node, since)
    piece = Piece.objects.filter(pk=key_id)
    piece.exclude(past_since__lte=since).update(status=status, past_since=since, due_at=due_at)


def retire_others(node: Node, number: int, at: datetime, *, but_pending: bool = False) -> None:
    """Every version but this one, hidden or not, is now history.

    One that waits in quarantine stays there if it is newer, or with `but_pending`.
    """
    pending = Q(status=PieceStatus.QUARANTINED, number__gt=0 if but_pending else number)
    others = Piece.objects.filter(node=node).exclude(Q(number=number) | pending)
    due_at = _end_of_history(node, at)
    others.exclude(past_since__lte=at).update(past_since=at)
    others.filter(past_since=at).exclude(lost=Lost.ALL).update(due_at=due_at)
    others.filter(status=PieceStatus.QUARANTINED).update(status=PieceStatus.REJECTED)
    others.exclude(status=PieceStatus.REJECTED).update(status=PieceStatus.AMENDED)


def reinstate_losers(winner_ids: Collection[UUID], at: datetime) -> None:
    """These are gone before they became valid, so what they were to replace stays."""
    links = Provenance.objects.filter(other_id__isnull=False, event=Happened.SUPERSEDED)
    if not (winner_ids and links.exists()):
        return
    losers = Piece.objects.filter(
        key_id__in=links.filter(other_id__among=winner_ids).values("key_id"),
        status=PieceStatus.SUPERSEDED,
        past_since__gt=at,
    )
    for piece in losers.select_related("node").defer("body", "features"):
        ends = piece.expires_at
        due_at = ends and _end_of_history(piece.node, ends)
        losers.filter(pk=piece.pk).update(status=PieceStatus.ACTIVE, past_since=ends, due_at=due_at)


def _end_of_history(node: Node, since: datetime) -> datetime | None:
    return hooks.due_dates.end_of_history(node.kind, node.place, node.id, since)


def _folded(subject: str | None) -> str:
    return (subject or "").casefold()
