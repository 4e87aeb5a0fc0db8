"""The database goes back in time under a running process, whose connections stay open."""

import pytest

from erasure.models import ErasureRequest
from governance.holds import release_hold
from lifecycle.access.models import Token
from lifecycle.access.revocations import remove_user, revoke_token
from lifecycle.catalog.models import Node
from lifecycle.catalog.scopes import parse_scope
from lifecycle.catalog.states import trash
from lifecycle.conversations.retractions import retract_item
from lifecycle.conversations.writing import append_items
from tests.support.backups import back_up
from tests.support.company import said
from vak_project.cli.calls import Call


@pytest.mark.parametrize("first", ["read", "append", "other route"])
def test_the_very_next_request_sees_what_was_decided(acme, first):
    node_id, kept, api = acme.talk("trashed"), acme.talk("kept"), acme.api()
    restore = back_up()
    trash(node_id, actor=acme.owner)
    assert api.get(f"/v1/conversations/{kept}/items").status_code == 200  # Its token is remembered.
    restore()
    path = f"/v1/conversations/{node_id}"
    answer = {
        "read": lambda: api.get(f"{path}/items"),
        "append": lambda: api.post(f"{path}/items", {"items": [said("x")]}),
        "other route": lambda: api.get(path),
    }[first]()
    assert answer.status_code == 404


def test_a_revoked_token_stays_revoked(acme):
    path, api = f"/v1/conversations/{acme.talk('x')}/items", acme.api()
    assert api.get(path).status_code == 200
    restore = back_up()
    revoke_token(Token.objects.get().id, actor=acme.owner)
    restore()
    assert api.get(path).status_code == 401


def test_a_hold_on_someone_who_joined_after_the_copy_keeps_only_that_trash(acme, wait):
    held, free = acme.talk("held", person="ana"), acme.talk("free", person="ana")
    restore = back_up()
    append_items(held, [said("me too")], person="bo", actor=acme.agent)
    hold = acme.hold(parse_scope("person:bo", actor=acme.steward))
    for node_id in (held, free):
        trash(node_id, actor=acme.owner)
    restore()
    for span in ({"days": 31}, {"minutes": 11}):
        wait(**span)
        acme.settle()
    assert [Node.objects.get(pk=one).state for one in (held, free)] == ["trashed", "erased"]
    release_hold(hold.id, "Settled", actor=acme.steward)
    acme.settle()
    assert ErasureRequest.objects.count() == 1


def test_importing_again_leaves_hidden_what_was_hidden(acme, load):
    restore = back_up()
    load("trashed", "retracted", "kept")
    trash(acme.find("trashed")[0], actor=acme.owner)
    (edited,) = acme.find("retracted")
    retract_item(edited, acme.items(edited)[0]["id"], actor=acme.owner)
    restore()
    acme.settle()
    assert load("trashed", "retracted", "kept").conversations == 3
    assert [len(acme.find(word)) for word in ("trashed", "retracted", "kept", "more")] == [
        0,
        0,
        1,
        2,
    ]


@pytest.mark.parametrize("scope", ["agent:helper", "space:care"])
def test_a_hold_still_fits_an_agent_or_space_that_is_made_again(acme, load, scope):
    restore = back_up()
    load("before", agent="helper", space="care")
    acme.hold(parse_scope(scope, actor=acme.steward))
    restore()
    acme.settle()
    load("after", agent="helper", space="care")
    assert acme.erase(acme.find("after")[0]).status == "blocked"


def test_the_shell_can_add_an_owner_when_none_is_left(acme):
    restore = back_up()
    remove_user(acme.email("owner"), actor=acme.actor("owner2"))
    restore()
    actor = Call(as_json=False, tenant_name=None, email=None).find_actor()
    assert (actor.role, actor.login_id) == ("owner", None)
