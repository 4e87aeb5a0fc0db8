"""The one way to a session, so that nothing gets round the second factor."""

from datetime import timedelta
from typing import TypedDict, Unpack

from allauth.account.utils import perform_login
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import logout
from django.http import HttpRequest, HttpResponse

from lifecycle import clock
from lifecycle.access.factors import has_second_factor
from lifecycle.access.models import Login
from vak_project.console.account.fresh import note_authentication
from vak_project.pages.memberships import choose_tenant
from vak_project.pages.second_factor import note_code

_LINK_VOUCHES_UNTIL = "link_vouches_until"
_VOUCH_SECONDS = 10 * 60


class Arrival(TypedDict, total=False):
    """What takes effect once the last step of signing in is passed."""

    tenant: str
    # When a provider last checked who this is.
    authenticated_at: float
    # The shell's link stands in for a forgotten password.
    by_link: bool


def enter(
    request: HttpRequest, login: Login, then: str | None = None, **arrival: Unpack[Arrival]
) -> HttpResponse:
    logout(request)
    response: HttpResponse = perform_login(request, login, redirect_url=then, signal_kwargs=arrival)
    return response


def arrive(request: HttpRequest, login: Login, arrival: Arrival) -> None:
    limit_session(request)
    if gave_a_code := has_second_factor(login):
        note_code(request)
    note_authentication(request, None if gave_a_code else arrival.get("authenticated_at"))
    if "tenant" in arrival:
        choose_tenant(request, arrival["tenant"])
    if arrival.get("by_link") and login.has_usable_password():
        request.session[_LINK_VOUCHES_UNTIL] = clock.now().timestamp() + _VOUCH_SECONDS
        messages.info(
            request,
            "Forgotten your password? For ten minutes you can change it without the old one, "
            "under Your account.",
        )


def limit_session(request: HttpRequest) -> None:
    """Given as a length, a session's time would start again with each change to it."""
    request.session.set_expiry(timedelta(seconds=settings.SESSION_COOKIE_AGE))


def link_vouches(request: HttpRequest) -> bool:
    return bool(clock.now().timestamp() < request.session.get(_LINK_VOUCHES_UNTIL, 0))
