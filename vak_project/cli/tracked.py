"""The groups `vak executions`, `environments`, `inbox` and `commitments`."""

from functools import partial

import click

from governance import workdirs
from lifecycle.catalog.filters import parse_time
from lifecycle.ids import parse_id
from lifecycle.tracked import commitments as promises
from lifecycle.tracked.executions import FILE, STREAMS, get_output
from lifecycle.tracked.inbox import acknowledge, post_entry
from lifecycle.tracked.models import Commitment, Environment, Execution, InboxEntry
from vak_project.cli.calls import Call, id_argument, with_call
from vak_project.cli.items import add_verb, item_group, show_item, turn_of, turn_options
from vak_project.cli.streams import deliver, destination_option
from vak_project.documents.tracked import RemovalDocument

executions = item_group(
    "executions",
    "See what runtimes ran, and its output.",
    Execution,
    ("exit_code", "created_at", "command"),
)
environments = item_group(
    "environments",
    "See where runtimes work, and what they must remove.",
    Environment,
    ("expires_at", "candidate", "name"),
)
inbox = item_group(
    "inbox", "Read what agents want someone to look at.", InboxEntry, ("created_at", "title")
)
commitments = item_group(
    "commitments",
    "Follow what agents have promised.",
    Commitment,
    ("due_at", "overdue", "statement"),
)

add_verb(
    environments,
    Environment,
    "keep",
    "Put off its expiry, so that its candidate can be reviewed.",
    workdirs.keep_environment,
)
add_verb(inbox, InboxEntry, "ack", "Mark one as read.", acknowledge)
for _verb, _state in promises.VERBS.items():
    add_verb(
        commitments,
        Commitment,
        _verb,
        f"Mark one as {_state}.",
        partial(promises.set_commitment_state, state=_state),
    )


@executions.command()
@id_argument
@click.argument("name", default="stdout")
@destination_option
@with_call
def output(call: Call, node_id: str, name: str, to: str) -> None:
    """Print or save stdout, stderr, or the file with this NAME."""
    which = (name, None) if name in STREAMS else (FILE, name.removeprefix("./"))
    piece = get_output(parse_id(node_id), *which, actor=call.actor)
    deliver(call, piece, piece.body.blob, piece.body.name, to)


@environments.command()
@with_call
def removals(call: Call) -> None:
    """List the executions and environments that a runtime has yet to remove."""
    shown = RemovalDocument.list_of(workdirs.list_removals(actor=call.actor), call.actor)
    call.show_table(shown, ("id", "agent", "ordered_at"), "Nothing waits to be removed.")


@environments.command()
@id_argument
@with_call
def removed(call: Call, node_id: str) -> None:
    """Say that you removed one yourself, since its runtime can't."""
    workdirs.confirm_removal(parse_id(node_id), actor=call.actor)
    call.show({"id": node_id}, "It counts as removed.")


@inbox.command("add")
@turn_options
@click.argument("title")
@click.option("--message")
@with_call
def add_entry(
    call: Call, conversation: str, person: str | None, title: str, message: str | None
) -> None:
    """Add an entry about a conversation."""
    show_item(
        call,
        InboxEntry,
        post_entry(turn_of(conversation, person), title, message, actor=call.actor),
    )


@commitments.command("add")
@turn_options
@click.argument("statement")
@click.option("--due", required=True, metavar="TIME")
@with_call
def add_commitment(
    call: Call, conversation: str, person: str | None, statement: str, due: str
) -> None:
    """Record what was promised in a conversation."""
    made = promises.commit_to(
        turn_of(conversation, person), statement, parse_time(due, "due"), actor=call.actor
    )
    show_item(call, Commitment, made)


@commitments.command()
@id_argument
@click.argument("time")
@with_call
def due(call: Call, node_id: str, time: str) -> None:
    """Move an open one's due date."""
    promises.move_due_date(parse_id(node_id), parse_time(time, "time"), actor=call.actor)
    show_item(call, Commitment, parse_id(node_id))
