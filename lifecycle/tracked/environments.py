"""Environments: where a runtime works for a conversation, such as a git worktree."""

from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Value
from django.db.models.functions import Greatest

from lifecycle import clock, sql
from lifecycle.access.actor import Actor
from lifecycle.artifacts.reading import get_artifact
from lifecycle.artifacts.writing import review
from lifecycle.catalog.models import Piece, PieceStatus, Place
from lifecycle.errors import Conflict, InvalidInput
from lifecycle.jsontext import check_text
from lifecycle.pieces.bodies import Workplace
from lifecycle.runs.claims import agent_of
from lifecycle.tracked.items import Turn, add_item, changing, find_item, in_turn, move
from lifecycle.tracked.models import IDLE_TTL, LIVE, Environment, Tracked, Workdir

IDLE_SECONDS = int(IDLE_TTL.total_seconds())
_SHORTEST, _LONGEST = 60, 365 * 86400


@sql.retrying_deadlocks
def plan_environment(
    turn: Turn, name: str, idle_seconds: int = IDLE_SECONDS, *, actor: Actor
) -> UUID:
    agent_of(actor)
    if not _SHORTEST <= idle_seconds <= _LONGEST:
        raise InvalidInput("`idle_seconds` is from a minute to a year.", param="idle_seconds")
    body = Workplace(name=check_text(name, "name", 1024))
    row = Environment(
        conversation_id=turn.conversation_id, run_id=turn.run_id, idle_seconds=idle_seconds
    )
    with in_turn(turn, actor) as (tenant, setting):
        add_workdir(
            add_item(row, body, tenant, setting, actor),
            setting.place,
            timedelta(seconds=idle_seconds),
        )
    return row.node_id


def add_workdir(row: Tracked, place: Place, lasting: timedelta) -> None:
    due_at = row.created_at + lasting
    Workdir.objects.create(
        node_id=row.pk, kind=row.kind, created_at=row.created_at, due_at=due_at, **place._asdict()
    )


def in_use(node_id: UUID, state: str | None = None, *, actor: Actor) -> None:
    """Its runtime's report. With or without a new state, its idle time starts again."""
    agent_of(actor)
    if state is not None and state not in LIVE:
        raise InvalidInput(f"`state` is one of {', '.join(LIVE)}.", param="state")
    with changing(Environment, node_id, actor) as row:
        keep_until(row, clock.now() + timedelta(seconds=row.idle_seconds))
        move(row, state or row.state, actor)


def keep_until(row: Environment, until: datetime) -> None:
    """Its row is locked. This never shortens its life."""
    if row.state not in LIVE:
        raise Conflict(f"This environment is {row.state}.", code=f"environment_{row.state}")
    Workdir.objects.filter(pk=row.pk).update(due_at=Greatest("due_at", Value(until)))


def offer_candidate(
    node_id: UUID, artifact_id: UUID, number: int | None = None, *, actor: Actor
) -> None:
    """Submit a version for review. The environment expires once that is promoted or rejected."""
    agent_of(actor)
    find_item(Environment, node_id, writing=True, actor=actor)
    version = get_artifact(artifact_id, writing=True, actor=actor).version(number)
    with changing(Environment, node_id, actor) as row:
        keep_until(row, clock.now() + timedelta(seconds=row.idle_seconds))
        workdir = Workdir.objects.filter(pk=node_id)
        earlier = Piece.objects.filter(
            pk__in=workdir.values("candidate_key_id"), status=PieceStatus.CANDIDATE
        )
        if earlier.exclude(node_id=artifact_id).exists():
            raise Conflict(
                "Another artifact is its candidate, and waits for review.", code="wrong_state"
            )
        workdir.update(candidate_key_id=version.key.id)
        row.candidate_id, row.candidate_version = artifact_id, version.number
        row.save()
        review(artifact_id, version.number, "submit", actor=actor)
