"""Keeping a session that has given no code out of a tenant that requires one."""

from django.contrib import messages
from django.contrib.auth import logout
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from lifecycle.access.factors import has_second_factor
from lifecycle.access.models import Membership

_GAVE_A_CODE = "gave_a_code"


def note_code(request: HttpRequest) -> None:
    request.session[_GAVE_A_CODE] = True


def gave_a_code(request: HttpRequest) -> bool:
    return _GAVE_A_CODE in request.session


def is_let_in(request: HttpRequest, membership: Membership) -> bool:
    if not membership.tenant.two_factor_required:
        return True
    return gave_a_code(request) and has_second_factor(membership.login)


def send_for_code(request: HttpRequest, membership: Membership) -> HttpResponse:
    """A session from before the login had a second factor gains nothing by its being set up."""
    if not has_second_factor(membership.login):
        return redirect("account_two_factor")
    return sign_in_again(request, f"{membership.tenant.name} requires a code.")


def sign_in_again(request: HttpRequest, why: str) -> HttpResponse:
    logout(request)
    messages.info(request, f"{why} Sign in again.")
    return redirect("account_login")
