import pytest

from governance.models import Notice
from governance.workdirs import confirm_removal, keep_environment, list_removals
from lifecycle.artifacts.reading import get_artifact
from lifecycle.artifacts.writing import review
from lifecycle.errors import Conflict, InvalidInput
from lifecycle.tracked import executions
from lifecycle.tracked.environments import in_use, offer_candidate
from lifecycle.tracked.items import Turn
from lifecycle.tracked.models import Environment, Execution
from reconciler.incidents import list_incidents
from tests.support.operations import make


def standing(model, node_id):
    return model.objects.values_list("state", "reason").get(pk=node_id)


def test_outputs_are_stored_until_it_settles(acme):
    api = acme.api()
    made = api.post("/v1/executions", {"conversation": acme.talk("x").hex, "command": "ls"}).json()
    route = f"/v1/executions/{made['id']}"
    assert api.post(f"{route}/start").json()["state"] == "running"
    for at, data in (
        ("stdout", b"a"),
        ("stdout", b"ab"),
        ("stderr", b""),
        ("files/a/stdout", b"\xff"),
    ):
        assert api.put(f"{route}/{at}", data).status_code == 204
    assert api.put(f"{route}/files/a/%2E%2E/%2E%2E/b", b"x").status_code == 400
    for _ in range(2):
        done = api.post(f"{route}/settle", {"exit_code": 0}).json()
    assert [(one["name"], one["bytes"]) for one in done["outputs"]] == [
        ("stdout", 2),
        ("stderr", 0),
        ("a/stdout", 1),
    ]
    assert api.post(f"{route}/settle", {"exit_code": 1}).status_code == 409
    assert api.put(f"{route}/stdout", b"late").status_code == 409
    assert [api.get(f"{route}/{at}").getvalue() for at in ("stdout", "files/a/stdout")] == [
        b"ab",
        b"\xff",
    ]


def test_a_silent_execution_is_abandoned_and_one_that_is_never_scrubbed_is_an_incident(acme, later):
    silent, busy = (make(acme, "execution", acme.talk("x")) for _ in range(2))
    later(hours=20)
    executions.start(busy, actor=acme.agent)
    with pytest.raises(Conflict, match="isn't due"):
        confirm_removal(busy, actor=acme.agent)
    later(hours=5)
    assert [standing(Execution, one) for one in (silent, busy)] == [
        ("settled", "abandoned"),
        ("running", ""),
    ]
    assert not list_incidents(actor=acme.owner)
    later(hours=24)
    assert list_incidents(actor=acme.owner).get().kind == "not_removed"
    confirm_removal(silent, actor=acme.actor("operator"))
    assert [one.pk for one in list_removals(actor=acme.agent)] == [busy]


def test_an_environment_expires_once_its_candidate_is_rejected(acme):
    made = make(acme, "environment", chat := acme.talk("x"))
    offer_candidate(made, artifact := acme.make("a", chat), actor=acme.agent)
    with pytest.raises(Conflict, match="waits for review"):
        offer_candidate(made, acme.make("b", chat), actor=acme.agent)
    acme.settle()
    assert standing(Environment, made) == ("planned", "")
    review(artifact, 1, "reject", actor=acme.steward)
    acme.settle()
    assert (standing(Environment, made), Notice.objects.count()) == (("expired", "rejected"), 0)
    with pytest.raises(Conflict, match="is expired"):
        in_use(made, "running", actor=acme.agent)


def test_it_can_be_kept_and_an_approved_candidate_is_not_rejected(acme, later):
    made = make(acme, "environment", chat := acme.talk("x", person=acme.email("member")))
    offer_candidate(made, artifact := acme.make("a", chat), actor=acme.agent)
    later(days=6)
    keep_environment(made, actor=acme.actor("member"))
    review(artifact, 1, "approve", actor=acme.steward)
    later(days=6)
    assert standing(Environment, made) == ("planned", "")
    later(days=1)
    assert standing(Environment, made) == ("expired", "idle")
    assert get_artifact(artifact, actor=acme.owner).latest.status == "verified"


def test_an_environment_stays_while_its_candidate_or_its_execution_is_held(acme, later):
    chat = acme.talk("x")
    first, second = (make(acme, "environment", chat) for _ in range(2))
    offer_candidate(first, artifact := acme.make("a", chat), actor=acme.agent)
    acme.hold(artifact)
    acme.hold(executions.prepare(Turn(chat), "ls", second, actor=acme.agent))
    with pytest.raises(InvalidInput, match="another conversation's"):
        executions.prepare(Turn(acme.talk("y")), "ls", second, actor=acme.agent)
    later(days=8)
    assert list_removals(actor=acme.agent) == []
    assert get_artifact(artifact, actor=acme.owner).latest.status == "candidate"
