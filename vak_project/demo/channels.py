"""The demo's endpoints and senders, what went out through them, and what its agents promised."""

from datetime import timedelta
from functools import partial

from lifecycle import clock
from lifecycle.access.actor import Actor, Role
from lifecycle.channels import deliveries
from lifecycle.channels.endpoints import add_endpoint
from lifecycle.channels.senders import add_sender, admit
from lifecycle.tracked.commitments import commit_to, set_commitment_state
from lifecycle.tracked.inbox import post_entry
from lifecycle.tracked.items import Turn
from lifecycle.tracked.models import CommitmentState
from vak_project.demo import scripts
from vak_project.demo.cast import Cast, History
from vak_project.demo.scripts import Script

TELEGRAM, SLACK = "support-bot", "support-slack"


def history(cast: Cast) -> History:
    s, send, promise = scripts, partial(_send, cast), partial(_promise, cast)
    return [
        (40, lambda: _connect(cast)),
        (s.CLOSED_ACCOUNT.days_ago, lambda: send(s.CLOSED_ACCOUNT, "550977")),
        (
            s.PARCEL.days_ago,
            lambda: promise(s.PARCEL, "Have the depot send the Wren out again.", 2, kept=True),
        ),
        (s.BATTERY.days_ago, lambda: promise(s.BATTERY, "Send a new battery.", 7)),
        (s.DELIVERY.days_ago, lambda: send(s.DELIVERY, "550142")),
        (s.REFUND.days_ago, lambda: promise(s.REFUND, "Refund €49 once the rack is back.", 14)),
        (s.REFUND.days_ago, lambda: send(s.REFUND, "550142", error="bot_blocked")),
        (1, lambda: _ask_for_attention(cast)),
    ]


def _connect(cast: Cast) -> None:
    operator, steward = cast.staff[Role.OPERATOR], cast.staff[Role.STEWARD]
    add_endpoint(scripts.SUPPORT, "telegram", TELEGRAM, "not-a-real-token", actor=operator)
    add_endpoint(scripts.SUPPORT, "slack", SLACK, is_open=True, actor=operator)
    add_sender(TELEGRAM, scripts.INES_ON_TELEGRAM, allow=True, actor=steward)
    add_sender(TELEGRAM, "771003", allow=False, actor=steward)


def _of(cast: Cast, script: Script) -> tuple[Turn, Actor]:
    return Turn(cast.id_of(script), script.turns[-1].person), cast.agents[script.agent]


def _send(cast: Cast, script: Script, chat: str, error: str | None = None) -> None:
    turn, agent = _of(cast, script)
    made = deliveries.queue(
        turn, TELEGRAM, script.turns[-1].items[-1]["content"], chat, actor=agent
    )
    deliveries.claim(actor=agent)
    status = deliveries.FAILED if error else "delivered"
    deliveries.settle(made, status, error=error, permanent=True, actor=agent)


def _promise(cast: Cast, script: Script, statement: str, days: int, *, kept: bool = False) -> None:
    turn, agent = _of(cast, script)
    made = commit_to(turn, statement, clock.now() + timedelta(days), actor=agent)
    if kept:
        set_commitment_state(made, CommitmentState.KEPT, actor=agent)


def _ask_for_attention(cast: Cast) -> None:
    admit(TELEGRAM, "660318", "Sam Whitlock", "660318", actor=cast.agents[scripts.SUPPORT])
    for script, title, message in (
        (
            scripts.BRAKE_PADS,
            "The order for brake pads needs a signature",
            "It is over the workshop's limit.",
        ),
        (
            scripts.REFUND,
            "A return label didn't reach its customer",
            "They have blocked the bot. Try email.",
        ),
    ):
        turn, agent = _of(cast, script)
        post_entry(turn, title, message, actor=agent)
