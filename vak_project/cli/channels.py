"""The groups `vak endpoints`, `senders` and `deliveries`."""

from functools import partial
from typing import IO

import click

from lifecycle.channels import deliveries as outgoing
from lifecycle.channels import endpoints as defined
from lifecycle.channels.models import Delivery, Endpoint, Sender
from lifecycle.channels.senders import VERBS, add_sender, decide_sender
from vak_project.cli.calls import Call, together, with_call, yes_option
from vak_project.cli.items import add_verb, item_group, show_item, turn_of, turn_options
from vak_project.documents.tracked import EndpointDocument

senders = item_group(
    "senders",
    "Allow and deny who may write to an endpoint.",
    Sender,
    ("name", "expires_at", "person"),
)
deliveries = item_group(
    "deliveries",
    "Follow outgoing messages, and retry dead letters.",
    Delivery,
    ("channel", "attempt", "reason", "message"),
)
add_verb(deliveries, Delivery, "retry", "Queue a dead letter again.", outgoing.retry)
add_verb(deliveries, Delivery, "cancel", "Dead-letter one that hasn't gone.", outgoing.cancel)
for _verb, _state in VERBS.items():
    add_verb(senders, Sender, _verb, f"Make one {_state}.", partial(decide_sender, state=_state))

_settings = together(
    click.option(
        "--credential-file",
        type=click.File(encoding="utf-8-sig"),
        help="A file with its secret, such as a bot's token. Use - for standard input.",
    ),
    click.option(
        "--open/--closed",
        "is_open",
        default=None,
        help="Open takes every sender who wasn't denied.",
    ),
)


@click.group()
def endpoints() -> None:
    """Connect agents to channels such as Telegram."""


def _show(call: Call, endpoint: Endpoint) -> None:
    call.show_fields(EndpointDocument.of(endpoint, call.actor))


def _secret(file: IO[str] | None) -> str | None:
    try:
        return file.read(100_000) if file else None
    except UnicodeDecodeError:
        raise click.BadParameter("It isn't UTF-8 text.", param_hint="--credential-file") from None


@endpoints.command("add")
@click.argument("agent")
@click.argument("channel")
@click.option("--name", help="At first the channel's.")
@_settings
@with_call
def add_endpoint(
    call: Call,
    agent: str,
    channel: str,
    name: str | None,
    credential_file: IO[str] | None,
    is_open: bool | None,
) -> None:
    """Add one. Unless it is open, each new sender waits to be allowed."""
    _show(
        call,
        defined.add_endpoint(
            agent, channel, name, _secret(credential_file), is_open=bool(is_open), actor=call.actor
        ),
    )


@endpoints.command()
@click.argument("endpoint")
@_settings
@with_call
def edit(call: Call, endpoint: str, credential_file: IO[str] | None, is_open: bool | None) -> None:
    """Replace its credential, or open or close it."""
    _show(
        call,
        defined.edit_endpoint(
            endpoint, _secret(credential_file), is_open=is_open, actor=call.actor
        ),
    )


@endpoints.command("list")
@click.option("--agent", metavar="NAME")
@with_call
def list_endpoints(call: Call, agent: str | None) -> None:
    """List them, revoked ones too."""
    shown = EndpointDocument.list_of(defined.list_endpoints(agent, actor=call.actor), call.actor)
    empty = "There is none. `vak endpoints add AGENT CHANNEL` adds one."
    call.show_table(shown, ("id", "name", "channel", "agent", "state", "open"), empty)


@endpoints.command()
@click.argument("endpoint")
@yes_option
@with_call
def revoke(call: Call, endpoint: str, yes: bool) -> None:
    """Cut one for good, and destroy its credential."""
    found = defined.get_endpoint(endpoint, actor=call.actor)
    call.make_sure("REVOKE", yes=yes)
    _show(call, defined.revoke_endpoint(found.id, actor=call.actor))


@senders.command("add")
@click.argument("endpoint")
@click.argument("sender")
@click.option("--deny", is_flag=True, help="Deny them instead.")
@with_call
def add(call: Call, endpoint: str, sender: str, deny: bool) -> None:
    """Allow a sender by their id on the channel. This also lifts an old denial."""
    show_item(call, Sender, add_sender(endpoint, sender, allow=not deny, actor=call.actor))


@deliveries.command("add")
@turn_options
@click.argument("endpoint")
@click.argument("message")
@click.option("--to", help="The chat or address.")
@with_call
def add_delivery(
    call: Call, conversation: str, person: str | None, endpoint: str, message: str, to: str | None
) -> None:
    """Queue a message from a conversation."""
    show_item(
        call,
        Delivery,
        outgoing.queue(turn_of(conversation, person), endpoint, message, to, actor=call.actor),
    )
