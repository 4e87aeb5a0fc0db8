"""The `vak webhooks` group."""

import click

from governance.models import DeliveryStatus, WebhookEvent
from governance.webhooks import deliveries, endpoints
from lifecycle.ids import parse_id
from lifecycle.phrases import counted
from vak_project.cli.calls import Call, limit_option, with_call
from vak_project.documents.stores import DeliveryDocument, WebhookDocument

_webhook_id = click.argument("webhook_id", metavar="ID")


@click.group()
def webhooks() -> None:
    """Tell your own systems of trash, holds and erasure."""


@webhooks.command()
@click.argument("url")
@click.option(
    "--event",
    "events",
    multiple=True,
    type=click.Choice(WebhookEvent.values),
    metavar="NAME",
    help=f"Only these. By default all: {', '.join(WebhookEvent)}.",
)
@click.option("--required", is_flag=True, help="No erasure completes until it has answered.")
@with_call
def add(call: Call, url: str, events: tuple[str, ...], required: bool) -> None:
    """Add one, and print its signing secret, this once."""
    webhook, secret = endpoints.add_webhook(url, events, required=required, actor=call.actor)
    call.show(
        WebhookDocument.of(webhook, call.actor) | {"secret": secret},
        [f"Added webhook {webhook.id}. Its signing secret isn't shown again:", secret],
    )


@webhooks.command("list")
@with_call
def list_(call: Call) -> None:
    """List them, with how many messages each has yet to take."""
    rows = WebhookDocument.list_of(endpoints.list_webhooks(actor=call.actor), call.actor)
    columns = ("id", "url", "required", "pending", "failed")
    call.show_table(rows, columns, "There is none. `vak webhooks add URL` adds one.")


@webhooks.command()
@_webhook_id
@with_call
def remove(call: Call, webhook_id: str) -> None:
    """Remove one, with the messages that it has yet to take."""
    endpoints.remove_webhook(parse_id(webhook_id), actor=call.actor)
    call.show({"id": parse_id(webhook_id), "deleted": True}, "Removed.")


@webhooks.command("deliveries")
@_webhook_id
@limit_option
@with_call
def list_deliveries(call: Call, webhook_id: str, limit: int) -> None:
    """List its messages of the last 30 days, newest first."""
    found = deliveries.list_deliveries(parse_id(webhook_id), actor=call.actor)[: limit or None]
    columns = ("created_at", "event", "status", "attempts", "outcome")
    call.show_table(DeliveryDocument.list_of(found, call.actor), columns, "It has been sent none.")


@webhooks.command()
@_webhook_id
@with_call
def test(call: Call, webhook_id: str) -> None:
    """Send it a test message now."""
    sent = deliveries.send_test(parse_id(webhook_id), actor=call.actor)
    is_taken = sent.status == DeliveryStatus.DELIVERED
    said = f"{'Delivered' if is_taken else 'Not delivered'}: {sent.outcome}"
    call.show(DeliveryDocument.of(sent, call.actor), said)
    if not is_taken:
        raise click.exceptions.Exit(1)


@webhooks.command()
@_webhook_id
@with_call
def retry(call: Call, webhook_id: str) -> None:
    """Have the worker send again whatever it hasn't taken."""
    queued = deliveries.send_again(parse_id(webhook_id), actor=call.actor)
    call.show({"queued": queued}, f"Queued {counted(queued, 'message')}.")
