"""Short ways to make each tracked kind."""

from lifecycle import clock
from lifecycle.channels import deliveries
from lifecycle.channels.endpoints import add_endpoint, list_endpoints
from lifecycle.channels.senders import add_sender
from lifecycle.evidence.reports import Dispatch, report
from lifecycle.tracked import executions
from lifecycle.tracked.commitments import commit_to
from lifecycle.tracked.environments import plan_environment
from lifecycle.tracked.inbox import post_entry
from lifecycle.tracked.items import Turn

IN_A_TURN = ("execution", "environment", "delivery", "inbox_entry", "commitment")


def endpoint(acme, agent="agent", channel="telegram"):
    name, actor = f"{channel}-{agent}", acme.actor(agent)
    found = list_endpoints(actor=actor).filter(name=name, revoked_at=None).first()
    return found or add_endpoint(agent, channel, name, actor=acme.owner)


def make(acme, kind, chat, text="words", person=None, agent="agent"):
    turn, actor = Turn(chat, person), acme.actor(agent)
    match kind:
        case "execution":
            made = executions.prepare(turn, f"echo {text}", actor=actor)
            executions.add_output(made, "stdout", [f"out {text}".encode()], actor=actor)
            return made
        case "environment":
            return plan_environment(turn, text, actor=actor)
        case "delivery":
            return deliveries.queue(turn, endpoint(acme, agent).id, text, "42", actor=actor)
        case "inbox_entry":
            return post_entry(turn, text, actor=actor)
        case "commitment":
            return commit_to(turn, text, clock.now(), actor=actor)
    return add_sender(endpoint(acme, agent).id, text, allow=True, actor=acme.owner)


def deliver(acme, chat, person=None, agent="agent"):
    made, actor = make(acme, "delivery", chat, person=person, agent=agent), acme.actor(agent)
    assert deliveries.claim(actor=actor).row.pk == made
    deliveries.settle(made, "delivered", actor=actor)
    return made


def dispatch(acme, chat=None, agent="agent", provider="openai", **fields):
    about = chat and chat.hex
    report([Dispatch(conversation=about, provider=provider, **fields)], actor=acme.actor(agent))
