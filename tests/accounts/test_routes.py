"""The account's routes, by GET and by POST, for every kind of visitor."""

from uuid import uuid4

import pytest

from tests.console.test_routes import (
    EVERYONE,
    NO_METHOD,
    VISITORS,
    Route,
    always,
    check_answers,
    names_in,
)
from vak_project.console.account import urls

SENT_ON = "302 302 302 302 302 302 in"


def routes(tenant_id):
    """There is no provider, no mail and no second factor."""
    here = "302 302 302 302 302 404 in"
    return {
        "mfa_authenticate": Route(SENT_ON, SENT_ON),
        "account_oidc": Route(always(404), always(405)),
        "account_oidc_callback": Route(always(404), always(405)),
        "account_reset_password": Route(always(200), always(200), data={"email": "a@b.example"}),
        "account_reset": Route(always(404), always(404), ("spent",)),
        "account_invitation": Route(always(404), always(404), ("spent",)),
        "account_home": Route(EVERYONE, NO_METHOD),
        "account_mail": Route(NO_METHOD, SENT_ON),
        "account_switch": Route(NO_METHOD, here, data={"tenant": tenant_id}),
        "account_notices": Route(here, NO_METHOD, (tenant_id,)),
        "account_reauthenticate": Route(EVERYONE, EVERYONE),
        "account_two_factor": Route(EVERYONE, "400 400 400 400 400 400 in"),
        "account_two_factor_off": Route(SENT_ON, SENT_ON),
        "account_new_codes": Route(SENT_ON, SENT_ON),
    }


def test_every_route_has_an_expectation():
    assert sorted(names_in(urls.urlpatterns)) == sorted(routes(uuid4()))


@pytest.mark.parametrize("who", VISITORS)
def test_each_route_answers_as_the_role_allows(acme, rival, who):
    check_answers(routes(acme.id), who, acme, rival)
