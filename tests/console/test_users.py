"""Users, roles and tokens."""

import re

from lifecycle.access.actor import Permission
from lifecycle.access.models import Membership, Token
from tests.console.visitor import confirm, url, visit, words
from tests.support.company import Api


def role_of(email):
    return Membership.objects.filter(login__email=email).values_list("role", flat=True).first()


def test_a_user_is_given_another_role_and_removed(acme):
    client, email, login_id = (
        visit(acme, "owner"),
        acme.email("auditor"),
        acme.user("auditor").login_id,
    )
    again = client.post(url("users"), {"email": email, "role": "owner"})
    assert "is already here, as auditor" in words(again)

    assert confirm(client, url("set_role", login_id), role="agent").status_code == 400
    confirm(client, url("set_role", login_id), role="steward")
    assert role_of(email) == "steward"
    confirm(client, url("remove_user", login_id))
    assert role_of(email) is None


def test_the_last_owner_stays_until_there_is_another(acme):
    client, own = visit(acme, "owner"), acme.owner.login_id
    assert "The last owner can't be removed or demoted" in words(client.get(url("users")))
    for name in ("set_role", "remove_user"):
        for refused in (
            client.get(url(name, own)),
            client.post(url(name, own), {"role": "member"}),
        ):
            assert "A tenant needs an owner" in words(refused)
    assert role_of(acme.email("owner")) == "owner"

    acme.user("owner2")
    stepped_down = client.post(url("set_role", own), {"role": "auditor"}, follow=True)
    assert stepped_down.status_code == 200
    assert role_of(acme.email("owner")) == "auditor"


def test_the_role_table_says_what_each_role_can_do(acme):
    page = words(visit(acme, "owner").get(url("users")))
    actors = [acme.actor(role) for role in ("owner", "steward", "operator", "member", "auditor")]
    for permission in Permission:
        answers = " ".join("Yes" if actor.can(permission) else "No" for actor in actors)
        assert f"{permission.capitalize()} {answers}" in page


def test_a_tokens_secret_is_shown_once_and_works_until_it_is_revoked(acme):
    client = visit(acme, "owner")
    made = client.post(url("tokens"), {"holder": acme.agent.agent_id})
    secret = re.search(r'class="secret">(\S+)<', made.text)[1]
    assert Api(secret).post("/v1/conversations", {}).status_code == 200
    assert "messages" not in made.cookies
    kept = (made.headers, client.cookies, dict(client.session), client.get(url("tokens")).text)
    assert secret not in str(kept)

    confirm(client, url("revoke_token", Token.objects.get().id))
    assert Api(secret).post("/v1/conversations", {}).status_code == 401


def test_a_token_is_for_a_user_too_but_not_for_a_revoked_agent(acme):
    client = visit(acme, "owner")
    client.post(url("move_agent", acme.agent.agent_id, "revoke"), {"typed": "REVOKE"})
    assert "gets no token" in words(client.post(url("tokens"), {"holder": acme.agent.agent_id}))
    client.post(url("tokens"), {"holder": acme.user("auditor").id})
    assert Token.objects.get().membership == acme.user("auditor")
