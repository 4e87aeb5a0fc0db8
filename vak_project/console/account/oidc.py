"""OpenID Connect. allauth speaks the protocol, and Vak keeps nothing of what the provider says."""

import logging
import time
from typing import Any, NoReturn

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.core.internal import ratelimit
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_GET

from lifecycle.access.invitations import admit_proven
from vak_project.console.account.entering import enter
from vak_project.console.account.fresh import OPEN_SECONDS, note_authentication
from vak_project.console.account.pages import asked_next, public_address

_PROVIDER_ID = "oidc"
# The client's errors are OSErrors. The others come of an answer that lacks a field or isn't JSON.
_BAD_ANSWER = (OSError, KeyError, ValueError)
_FAILED = "Signing in through {} didn't work. Try again."

logger = logging.getLogger(__name__)


class _Protocol(OpenIDConnectOAuth2Adapter):  # type: ignore[misc]
    def get_callback_url(self, request: HttpRequest, app: Any) -> str:
        return public_address(request, reverse("account_oidc_callback"))


@require_GET
def start(request: HttpRequest) -> Any:
    """A link leads here: the policy's form-action would stop a form's redirect to the provider."""
    protocol = _protocol(request)
    if not ratelimit.consume(request, app="allauth.account", action="login", limit_get=True):
        return render(request, "429.html", status=429)
    provider, then = protocol.get_provider(), asked_next(request)
    provider.oauth2_adapter_class = _Protocol
    is_again = request.user.is_authenticated and "again" in request.GET
    try:
        return provider.redirect(
            request,
            "login",
            then,
            {"again": is_again},
            auth_params={"prompt": "login", "max_age": "0"} if is_again else {},
        )
    except _BAD_ANSWER as error:
        return _failed(request, error, then)


@require_GET
def callback(request: HttpRequest) -> Any:
    try:
        return OAuth2CallbackView.adapter_view(_protocol(request))(request)
    except _BAD_ANSWER as error:
        return _failed(request, error)


class ProviderAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    """It answers before allauth would save an account, a claim or a token."""

    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> NoReturn:
        claims, state = sociallogin.account.extra_data, sociallogin.state
        raise ImmediateHttpResponse(_finish(request, claims, state))

    def on_authentication_error(self, request: HttpRequest, provider: Any, **why: Any) -> NoReturn:
        state = why["extra_context"].get("state") or {}
        raise ImmediateHttpResponse(_failed(request, why["exception"], state.get("next", "")))


def _finish(request: HttpRequest, claims: dict[str, Any], state: dict[str, Any]) -> HttpResponse:
    token, then = claims["id_token"], state.get("next", "")
    if (email := _verified_address(token, claims["userinfo"])) is None:
        return _back(request, "{} gave no verified email address.", then)
    said = token.get("auth_time")
    checked_at = min(said, time.time()) if isinstance(said, int | float) else 0
    if not state["data"]["again"]:
        if login := admit_proven(email):
            return enter(request, login, then, authenticated_at=checked_at)
        return _back(request, "Nobody has invited the address that {} gave. Ask an owner.", then)
    if email != request.user.get_username():
        return _back(request, "{} signed in somebody else.", then)
    if time.time() - checked_at >= OPEN_SECONDS:
        return _back(request, "{} didn't say that it had just checked who you are.", then)
    note_authentication(request, checked_at)
    return redirect(then or "account_home")


def _verified_address(token: dict[str, Any], profile: dict[str, Any]) -> str | None:
    """An address counts only with the `email_verified` that came beside it."""
    for claims in (token, profile) if token["sub"] == profile["sub"] else ():
        email = claims.get("email")
        # Lowering some other letters, such as the Kelvin sign, gives somebody else's address.
        is_plain = isinstance(email, str) and email.isascii() and email.isprintable()
        if is_plain and claims.get("email_verified") in (True, "true"):
            return str(email).lower()
    return None


def _protocol(request: HttpRequest) -> _Protocol:
    if not settings.OIDC_NAME:
        raise Http404
    return _Protocol(request, _PROVIDER_ID)


def _failed(request: HttpRequest, error: Exception | None, then: str = "") -> HttpResponse:
    if error:
        logger.warning("OpenID Connect failed: %s", type(error).__name__)
    return _back(request, _FAILED, then)


def _back(request: HttpRequest, why: str, then: str) -> HttpResponse:
    messages.error(request, why.format(settings.OIDC_NAME))
    page = "account_reauthenticate" if request.user.is_authenticated else "account_login"
    return redirect(reverse(page, query={"next": then} if then else None))
