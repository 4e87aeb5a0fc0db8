import time
from urllib.parse import parse_qs, urlsplit

import pytest
import requests

from lifecycle.access.models import Login
from lifecycle.fates import Ends, models_that_end
from tests.accounts.mailbox import free_port
from tests.accounts.steps import (
    code_for,
    everything_stored,
    give_code,
    idle,
    invited,
    place_of,
    sign_in,
    turn_on_two_factor,
    twice,
)
from tests.console.browser import browsing, press
from tests.console.visitor import stranger, url, words
from tests.support.factories import marker

GUEST = "guest@else.example"
# Where a JWT's claims start. Without the dot, any base64 may have it by chance.
A_TOKEN = ".eyJ"


def enrol(issuer, email, **claims):
    sub, claims = marker(), {"email": email, "email_verified": True} | claims
    requests.put(f"{issuer}/users/{sub}", json=claims, timeout=10).raise_for_status()
    return sub


def answer_of_provider(client, sub, **query):
    """Go to the provider and sign in there. Gives where it sends the browser back to."""
    there = client.get(url("account_oidc", **query))["Location"]
    form = {"sub": sub} if sub else {"action": "deny"}
    return requests.post(there, form, allow_redirects=False, timeout=10).headers["Location"]


def through(issuer, email, client=None, query=None, **claims):
    client = client or stranger()
    back = answer_of_provider(client, enrol(issuer, email, **claims), **query or {})
    return client, client.get(back, follow=True)


def test_a_user_gets_in_and_nothing_that_the_provider_said_is_kept(email, issuer):
    client, sub = stranger(), enrol(issuer, email.upper())
    back = answer_of_provider(client, sub, next=url("holds"))
    assert client.get(back)["Location"] == url("holds")
    assert place_of(client) == "Acme steward"
    stored = everything_stored()
    assert [one for one in (sub, A_TOKEN, issuer, "email_verified") if one in stored] == []
    assert [one for one in models_that_end(Ends.NEVER_WRITTEN) if one.objects.exists()] == []
    assert place_of(sign_in(email))


def test_only_a_verified_address_that_was_added_or_invited_gets_in(acme, email, issuer):
    for address, claims, why in (
        (email, {"email_verified": False}, "no verified email"),
        (email, {"email_verified": "false"}, "no verified email"),
        (GUEST, {}, "Nobody has invited"),
    ):
        client, page = through(issuer, address, **claims)
        assert (place_of(client), why in words(page)) == (None, True)
    assert not Login.objects.filter(email=GUEST).exists()
    link = invited(acme, GUEST)
    assert place_of(through(issuer, GUEST)[0]) == "Acme auditor"
    assert stranger().get(link).status_code == 404


def test_it_puts_out_whoever_claimed_the_address(rival, issuer):
    (squatter := stranger()).post(invited(rival, GUEST), twice())
    assert place_of(squatter)
    assert place_of(through(issuer, GUEST)[0])
    assert (place_of(squatter), place_of(sign_in(GUEST))) == (None, None)


def test_it_does_not_get_round_the_second_factor(email, issuer):
    secret, _ = turn_on_two_factor(sign_in(email))
    client, _ = through(issuer, email)
    assert place_of(client) is None
    assert A_TOKEN not in everything_stored()
    give_code(client, code_for(secret))
    assert place_of(client) == "Acme steward"


def test_an_answer_counts_only_in_the_browser_that_asked(email, issuer):
    back, other = answer_of_provider(stranger(), enrol(issuer, email)), stranger()
    assert "didn't work" in words(other.get(back, follow=True))
    assert place_of(other) is None


def test_a_refusal_or_an_outage_leads_back_to_signing_in(stores, issuer, settings):
    client = stranger()
    assert "didn't work" in words(client.get(answer_of_provider(client, None), follow=True))
    (app,) = settings.SOCIALACCOUNT_PROVIDERS["openid_connect"]["APPS"]
    app["settings"]["server_url"] = f"http://127.0.0.1:{free_port()}"
    assert "didn't work" in words(client.get(url("account_oidc"), follow=True))


def test_behind_a_proxy_the_provider_is_given_the_public_address(stores, issuer, settings):
    settings.PUBLIC_URL = "https://vak.example"
    asked = parse_qs(urlsplit(stranger().get(url("account_oidc"))["Location"]).query)
    assert asked["redirect_uri"] == ["https://vak.example/admin/login/oidc/callback/"]
    assert asked["code_challenge_method"] == ["S256"]


@pytest.mark.parametrize(
    ("who", "ago", "counts"), [("owner", 0, True), ("owner", 600, False), ("steward", 0, False)]
)
def test_it_is_fresh_only_if_the_provider_just_checked_this_user(
    acme, email, issuer, who, ago, counts
):
    client, _ = through(issuer, acme.email("owner"), auth_time=int(time.time()))
    idle(client, 6)
    assert "prompt=login" in client.get(url("account_oidc", again=1))["Location"]
    query = {"again": 1, "next": url("issue_escrow")}
    through(issuer, acme.email(who), client, query, auth_time=int(time.time()) - ago)
    assert (client.get(url("issue_escrow")).status_code == 200) == counts
    assert place_of(client) == "Acme owner"


def test_a_browser_goes_there_and_back_under_the_policy(email, issuer, address):
    sub = enrol(issuer, email)
    with browsing() as new_page:
        page = new_page()
        page.goto(address + url("account_login", next=url("account_home")))
        press(page, "Continue with Acme ID", "link")
        page.get_by_placeholder("sub").fill(sub)
        press(page, "Authorize")
        page.wait_for_url(address + url("account_home"))
        assert email in page.inner_text("main")
