"""Commands for the review queue."""

from typing import Any

import click

from erasure.reach import Target
from erasure.reviews import erase_reviewed
from governance.retention import reviews
from governance.retention.labels import find_label
from governance.retention.rules import parse_days
from lifecycle.ids import parse_id
from vak_project.cli.calls import Call, id_argument, limit_option, reason_option, with_call
from vak_project.cli.erasures import preview_or_submit, with_confirmation
from vak_project.documents.catalog import NodeDocument
from vak_project.documents.retention import ReviewDocument


@click.group()
def review() -> None:
    """Decide on conversations whose label asks for a review."""


@review.command("list")
@click.option("--decided", is_flag=True, help="List past decisions instead.")
@limit_option
@with_call
def list_(call: Call, decided: bool, limit: int) -> None:
    """List what waits, longest first."""
    if decided:
        rows = ReviewDocument.list_of(
            reviews.list_reviews(actor=call.actor)[: limit or None], call.actor
        )
        call.show_table(
            rows, ("conversation", "verdict", "created_at", "reason"), "There are none."
        )
        return
    rows = NodeDocument.list_of(reviews.review_queue(actor=call.actor)[: limit or None], call.actor)
    call.show_table(rows, ("id", "agent", "space", "due_at"), "Nothing waits for review.")


@review.command()
@id_argument
@click.option("--days", required=True, help="From now, such as 90 or 1y.")
@reason_option
@with_call
def extend(call: Call, node_id: str, days: str, reason: str) -> None:
    """Keep it longer. It then comes back to the queue."""
    made = reviews.extend(
        parse_id(node_id), parse_days(days, "days") or 0, reason, actor=call.actor
    )
    call.show(ReviewDocument.of(made, call.actor), f"Kept until {made.extended_until:%Y-%m-%d}.")


@review.command()
@id_argument
@click.option("--label", required=True)
@click.option("--break", "breaks", is_flag=True, help="Stop the labels above it from counting.")
@click.option(
    "--confirm", "confirm_digest", metavar="DIGEST", help="From `labels attach --preview`."
)
@reason_option
@with_call
def relabel(call: Call, node_id: str, label: str, **options: Any) -> None:
    """Give it a label of its own."""
    label_id = find_label(label, actor=call.actor).id
    made = reviews.relabel(parse_id(node_id), label_id, **options, actor=call.actor)
    call.show(ReviewDocument.of(made, call.actor), "Relabelled.")


@review.command()
@id_argument
@reason_option
@with_confirmation
@with_call
def erase(call: Call, node_id: str, reason: str, **steps: Any) -> None:
    """Erase it for good."""
    preview_or_submit(
        call,
        lambda: Target(call.scope(f"conversation:{node_id}")),
        lambda _, digest: erase_reviewed(parse_id(node_id), reason, digest, actor=call.actor),
        **steps,
    )
