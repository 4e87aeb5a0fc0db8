"""Something of every kind, with chosen words in every field."""

from erasure.models import SubjectKind
from erasure.subjects import open_request, refuse
from governance.holds import place_hold
from governance.retention.changes import Attach, Save
from lifecycle.artifacts.writing import add_comment
from lifecycle.channels import deliveries
from lifecycle.channels.senders import admit
from lifecycle.checkpoints.captures import capture
from lifecycle.conversations.writing import create_conversation
from lifecycle.runs.requests import run_now
from lifecycle.runs.schedules import create_schedule
from lifecycle.tenants import bindings
from lifecycle.tenants.directory import provide_agent
from lifecycle.tenants.models import Tenant
from lifecycle.tracked.executions import add_output
from lifecycle.tracked.inbox import post_entry
from lifecycle.tracked.items import Turn
from reconciler.incidents import report_incident
from tests.support.operations import IN_A_TURN, dispatch, endpoint, make


def fill(acme, text, name):
    """`text` goes wherever content can, and `name` wherever staff name something."""
    person, agent, owner = acme.email("member"), acme.agent, acme.owner
    items = [
        {"role": "user", "content": text},
        {"role": text, "content": [{"type": text}]},
        {"type": "function_call", "name": text, "arguments": text, "call_id": text},
    ]
    chat = create_conversation(items, {"title": text, text: text}, person=person, actor=agent)
    acme.say(acme.talk(text, person=text), text, person=person)
    acme.remember(text, chat, subject=text, source_ref=text, model=text)
    acme.remember(text, chat, kind="skill", subject=text)
    file = acme.attach(text.encode(), chat, name=text)
    capture(chat, {text: file}, label=text, turn=text, actor=agent)
    work = acme.make(text, chat, **dict.fromkeys(("path", "title", "kind", "note"), text))
    add_comment(work, text, person=text, actor=agent)
    made = {kind: make(acme, kind, chat, text) for kind in IN_A_TURN}
    add_output(made["execution"], "file", [b"x"], text, actor=agent)
    post_entry(Turn(chat), text, text, actor=agent)
    deliveries.queue(Turn(chat), endpoint(acme).id, text, text, actor=agent)
    admit(endpoint(acme).id, text, text, text, actor=agent)
    dispatch(acme, chat, cost_micros=5)
    report_incident("down", actor=agent)
    run_now(
        create_schedule("agent", "0 0 1 1 *", conversation_id=chat, actor=owner).id, actor=owner
    )
    acme.change(Attach(acme.scope(chat), acme.change(Save(None, name, name, {}))))
    place_hold(acme.scope(f"person:{text}"), text, matter=text, actor=owner)
    refuse(open_request(SubjectKind.ACCESS, text, text, actor=owner).id, text, actor=owner)
    bindings.bind("default", bindings.Folder(name, f"/{name}"), actor=owner)
    acme.erase(acme.talk("gone", person=person))
    acme.export(chat)
    provide_agent(f"{name}2", f"{name}2", actor=owner)
    Tenant.objects.filter(pk=acme.id).update(name=name)
