"""Commitments: what an agent has promised in a conversation, and by when."""

from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from lifecycle import clock, sql
from lifecycle.access.actor import Actor, Permission
from lifecycle.errors import Conflict
from lifecycle.jsontext import check_text
from lifecycle.pieces.bodies import Statement
from lifecycle.tracked.items import Turn, add_to_turn, changing, list_items, move
from lifecycle.tracked.models import Commitment, CommitmentState

VERBS = {
    "keep": CommitmentState.KEPT,
    "break": CommitmentState.BROKEN,
    "cancel": CommitmentState.CANCELLED,
    "reopen": CommitmentState.OPEN,
}


@sql.retrying_deadlocks
def commit_to(turn: Turn, statement: str, due_at: datetime, *, actor: Actor) -> UUID:
    body = Statement(statement=check_text(statement, "statement", 10_000))
    return add_to_turn(Commitment(due_at=due_at), body, turn, actor).node_id


def set_commitment_state(node_id: UUID, state: CommitmentState, *, actor: Actor) -> None:
    actor.require(Permission.ORGANISE)
    with changing(Commitment, node_id, actor) as commitment:
        move(commitment, state, actor)


def move_due_date(node_id: UUID, due_at: datetime, *, actor: Actor) -> None:
    actor.require(Permission.ORGANISE)
    with changing(Commitment, node_id, actor) as commitment:
        if commitment.state != CommitmentState.OPEN:
            raise Conflict(f"It is {commitment.state}. Reopen it first.", code="wrong_state")
        commitment.due_at = due_at
        commitment.save()


def overdue(*, actor: Actor) -> QuerySet[Commitment]:
    return list_items(Commitment, CommitmentState.OPEN, actor=actor).filter(due_at__lt=clock.now())
