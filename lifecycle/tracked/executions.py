"""Executions: a command that a runtime ran for a conversation, and what it put out."""

from collections.abc import Iterable
from datetime import timedelta
from uuid import UUID

from django.db.models import Q

from lifecycle import clock, sql
from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog import meters
from lifecycle.catalog.kinds import Kind
from lifecycle.catalog.models import Edge
from lifecycle.errors import Conflict, InvalidInput, NotFound
from lifecycle.jsontext import check_text
from lifecycle.keystore.root import TenantKeys
from lifecycle.ledgers.entries import add_activity
from lifecycle.objects import blobs
from lifecycle.objects.paths import check_relative_path
from lifecycle.objects.uploads import add_upload, check_media_type
from lifecycle.pieces.bodies import Command, Output
from lifecycle.pieces.opening import Opened, having, open_node
from lifecycle.pieces.sources import Setting, inherited_sources
from lifecycle.pieces.writing import adding_pieces, next_number
from lifecycle.runs.claims import agent_of
from lifecycle.runs.schedules import checked_code
from lifecycle.tenants.admission import lock_ancestors
from lifecycle.tracked.environments import add_workdir, in_use
from lifecycle.tracked.items import (
    LONGEST_TEXT,
    Item,
    Turn,
    add_item,
    changing,
    find_item,
    in_turn,
    move,
)
from lifecycle.tracked.models import Execution, ExecutionState, Tracked, Workdir

STREAMS, FILE = ("stdout", "stderr"), "file"
MOST_OUTPUTS = 1000
# How long its folder stays after it has settled, and how long it may go without a report.
GRACE, SILENCE = timedelta(minutes=10), timedelta(hours=24)


@sql.retrying_deadlocks
def prepare(turn: Turn, command: str, environment_id: UUID | None = None, *, actor: Actor) -> UUID:
    agent_of(actor)
    body = Command(command=check_text(command, "command", LONGEST_TEXT))
    if environment_id:
        in_use(environment_id, actor=actor)
    row = Execution(
        conversation_id=turn.conversation_id, run_id=turn.run_id, environment_id=environment_id
    )
    with in_turn(turn, actor) as (tenant, setting):
        own = Edge.objects.filter(
            Q(node_id=environment_id), source_key_id=setting.sources[0].key_id
        )
        if environment_id and not own.exists():
            # Holds and erasure reach an environment through its own turn, and no other.
            raise InvalidInput(
                "That environment is another conversation's or person's.", param="environment"
            )
        add_workdir(add_item(row, body, tenant, setting, actor), setting.place, SILENCE)
    return row.node_id


def start(node_id: UUID, *, actor: Actor) -> None:
    """Saying it again keeps a long one, and its environment, from being given up."""
    agent_of(actor)
    if environment_id := find_item(Execution, node_id, writing=True, actor=actor).environment_id:
        in_use(environment_id, actor=actor)
    with changing(Execution, node_id, actor) as row:
        Workdir.objects.filter(pk=node_id).update(due_at=clock.now() + SILENCE)
        move(row, ExecutionState.RUNNING, actor)


def settle(
    node_id: UUID, exit_code: int | None = None, error: str | None = None, *, actor: Actor
) -> None:
    """Saying the same again changes nothing."""
    agent_of(actor)
    if exit_code is not None and not -(2**31) <= exit_code < 2**31:
        raise InvalidInput("`exit_code` must fit in 32 bits.", param="exit_code")
    reason = checked_code(error, "error") if error else ""
    with changing(Execution, node_id, actor) as row:
        if row.state not in row.settled:
            row.exit_code = exit_code
            Workdir.objects.filter(pk=node_id).update(due_at=clock.now() + GRACE)
            end_execution(row, reason, actor)
        elif (row.exit_code, row.reason) != (exit_code, reason):
            raise Conflict("It has settled already, with another outcome.", code="wrong_state")


def end_execution(row: Execution, reason: str, actor: Actor) -> None:
    event = "execution.completed" if row.exit_code == 0 and not reason else "execution.failed"
    add_activity(row.node.place, event, row.pk, row.run_id, row.changed_at)
    move(row, ExecutionState.SETTLED, actor, reason)


def add_output(
    node_id: UUID,
    stream: str,
    chunks: Iterable[bytes],
    path: str | None = None,
    *,
    size: int = 0,
    actor: Actor,
) -> None:
    """Store all of stdout, of stderr or of one file. The last that is sent counts."""
    agent_of(actor)
    name = stream if stream in STREAMS else check_relative_path(path or "")
    media_type = "text/plain" if stream in STREAMS else check_media_type(None, name)
    node = _unsettled(find_item(Execution, node_id, writing=True, actor=actor)).node
    if size > blobs.MAX_OBJECT_BYTES:
        raise blobs.too_large()
    meters.check_room(node.place, size)
    first, tenant = (
        open_node(node_id, [Kind.EXECUTION], writing=True, actor=actor)[1][0].key,
        TenantKeys(actor.tenant_id),
    )
    with blobs.received(actor.tenant_id, chunks) as blob, adding_pieces(tenant):
        lock_ancestors(node.place, [first.person_id] if first.person_id else [], growing=True)
        setting = Setting(node.place, first.person_id, inherited_sources(node_id, first.id))
        with changing(Execution, node_id, actor) as row:
            _unsettled(row)
            if (number := next_number(node_id)) > MOST_OUTPUTS + 1:
                raise Conflict(
                    f"An execution has at most {MOST_OUTPUTS:,} outputs.", code="too_many"
                )
            body = Output(name=name, media_type=media_type, blob=blob, stream=stream)
            add_upload(tenant, Kind.EXECUTION, node_id, setting, body, actor, number=number)


def outputs_of(item: Item[Tracked]) -> list[Opened[Output]]:
    """The last that was sent of each."""
    return list(
        {(one.body.stream, one.body.name): one for one in having(Output, item.pieces)}.values()
    )


def get_output(
    node_id: UUID, stream: str, path: str | None = None, *, actor: Actor
) -> Opened[Output]:
    actor.require(Permission.READ_CONTENT)
    for one in reversed(having(Output, open_node(node_id, [Kind.EXECUTION], actor=actor)[1])):
        if (one.body.stream, one.body.name) == (stream, path or stream):
            return one
    raise NotFound("This execution has no such output.")


def _unsettled(row: Execution) -> Execution:
    if row.state in row.settled:
        raise Conflict("It has settled, so it takes no more output.", code="wrong_state")
    return row
