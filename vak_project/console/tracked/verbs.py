"""What can be done to each tracked kind with one button."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from django.urls import reverse

from governance.workdirs import keep_environment
from lifecycle.access.actor import Permission
from lifecycle.catalog.kinds import Kind
from lifecycle.channels import deliveries, senders
from lifecycle.channels.models import Delivery, DeliveryState, Sender
from lifecycle.tracked import commitments
from lifecycle.tracked.inbox import acknowledge
from lifecycle.tracked.models import LIVE, Commitment, InboxState, Tracked
from vak_project.console import names


class Verb(NamedTuple):
    label: str
    # The states in which it is offered, and to a role with any of which permissions.
    states: tuple[str, ...]
    needs: tuple[Permission, ...]
    act: Callable[..., object]


_ORGANISE, _OPERATE = (Permission.ORGANISE,), (Permission.MANAGE_AGENTS,)
_PROMISES = {"keep": "Kept", "break": "Broken", "cancel": "Cancel", "reopen": "Reopen"}
VERBS: dict[str, dict[str, Verb]] = {
    Kind.INBOX_ENTRY: {"ack": Verb("Mark as read", (InboxState.UNREAD,), _ORGANISE, acknowledge)},
    Kind.COMMITMENT: {
        verb: Verb(
            _PROMISES[verb],
            Commitment.moves[state],
            _ORGANISE,
            partial(commitments.set_commitment_state, state=state),
        )
        for verb, state in commitments.VERBS.items()
    },
    Kind.SENDER: {
        verb: Verb(
            verb.capitalize(),
            Sender.moves[state],
            (Permission.MANAGE_PEOPLE,),
            partial(senders.decide_sender, state=state),
        )
        for verb, state in senders.VERBS.items()
    },
    Kind.DELIVERY: {
        "retry": Verb("Try again", (DeliveryState.DEAD_LETTERED,), _OPERATE, deliveries.retry),
        "cancel": Verb("Cancel", (DeliveryState.QUEUED,), _OPERATE, deliveries.cancel),
    },
    Kind.ENVIRONMENT: {
        "keep": Verb("Keep longer", LIVE, (*_ORGANISE, *_OPERATE), keep_environment)
    },
}


def offered(row: Tracked, can: dict[str, bool]) -> list[names.Named]:
    """`can` says which permissions the viewer has, by name."""
    if isinstance(row, Delivery) and row.endpoint.revoked_at:
        return []
    return [
        names.Named(one.label, reverse("admin:item_verb", args=[row.kind, row.pk, verb]))
        for verb, one in VERBS.get(row.kind, {}).items()
        if row.state in one.states and any(can[need.name] for need in one.needs)
    ]
