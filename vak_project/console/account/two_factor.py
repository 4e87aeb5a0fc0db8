"""An authenticator app as the second step of signing in, and its recovery codes."""

from abc import ABC, abstractmethod
from base64 import b64encode
from typing import Any

from allauth.account.internal.decorators import login_stage_required
from allauth.mfa.adapter import get_adapter
from allauth.mfa.base.forms import AuthenticateForm, ReauthenticateForm
from allauth.mfa.models import Authenticator
from allauth.mfa.recovery_codes.internal.flows import generate_recovery_codes
from allauth.mfa.stages import AuthenticateStage
from allauth.mfa.totp.forms import ActivateTOTPForm
from allauth.mfa.totp.internal.auth import clear_totp_secret
from allauth.mfa.totp.internal.flows import activate_totp
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods

from lifecycle.access.factors import (
    has_second_factor,
    record_second_factor,
    remove_own_second_factor,
    required_by,
)
from lifecycle.access.models import Login
from lifecycle.journal.pinning import count_tick
from vak_project.console.account.fresh import Fresh
from vak_project.console.account.pages import AccountPage, posted, show
from vak_project.pages.second_factor import gave_a_code, note_code, sign_in_again

_OFFERED = "offered_second_factor"


def unused_codes(login: Login) -> list[str]:
    codes = Authenticator.objects.filter(user=login, type=Authenticator.Type.RECOVERY_CODES).first()
    return list(codes.wrap().get_unused_codes()) if codes else []


def note_if_spent(form: AuthenticateForm | ReauthenticateForm) -> None:
    """So that a restore that brings a recovery code back is noticed."""
    if form.authenticator.type == Authenticator.Type.RECOVERY_CODES:
        count_tick()


def _ask_for_code(request: Any) -> Any:
    stage = request._login_stage
    if stage.login.user is None:
        return stage.abort()
    form = AuthenticateForm(posted(request), user=stage.login.user)
    if not form.is_valid():
        return show(request, "second_step", form=form)
    note_if_spent(form)
    form.save()
    return stage.exit()


second_step = require_http_methods(["GET", "POST"])(
    login_stage_required(AuthenticateStage.key, "account_login")(_ask_for_code)
)


class TurnOn(AccountPage):
    fresh = Fresh.TO_OPEN

    def get(self, request: HttpRequest) -> HttpResponse:
        if has_second_factor(self.login):
            return redirect("account_home")
        adapter, form = get_adapter(), ActivateTOTPForm(posted(request), user=self.login)
        # allauth would leave the secret in the session as it is, and so in the database.
        clear_totp_secret(request)
        sealed = request.session.setdefault(_OFFERED, adapter.encrypt(form.secret))
        form.secret = adapter.decrypt(sealed)
        if form.is_valid():
            activate_totp(request, form)
            del request.session[_OFFERED]
            record_second_factor(self.login)
            note_code(request)
            return show(request, "recovery_codes", codes=unused_codes(self.login))
        picture = adapter.build_totp_svg(adapter.build_totp_url(self.login, form.secret))
        # A camera needs the white ground, whichever theme the page has.
        picture = picture.replace("<path", '<rect width="100%" height="100%" fill="#fff"/><path', 1)
        picture, strict = b64encode(picture.encode()).decode(), required_by(self.login)
        return show(request, "turn_on", form=form, picture=picture, required_by=strict)

    post = get


class _WhileOn(AccountPage, ABC):
    fresh = Fresh.TO_OPEN
    template: str

    @abstractmethod
    def act(self, request: HttpRequest) -> HttpResponse: ...

    def get(self, request: HttpRequest) -> HttpResponse:
        """A session from before it was turned on stands for the password alone."""
        if not has_second_factor(self.login):
            return redirect("account_home")
        if not gave_a_code(request):
            return sign_in_again(request, "Changing two-factor takes a code.")
        return self.act(request) if request.method == "POST" else show(request, self.template)

    post = get


class TurnOff(_WhileOn):
    template = "turn_off"

    def act(self, request: HttpRequest) -> HttpResponse:
        remove_own_second_factor(self.login)
        messages.success(request, "Two-factor authentication is off.")
        return redirect("account_home")


class NewCodes(_WhileOn):
    template = "new_codes"

    def act(self, request: HttpRequest) -> HttpResponse:
        generate_recovery_codes(request)
        count_tick()  # So that a restore that brings the old ones back is noticed.
        return show(request, "recovery_codes", codes=unused_codes(self.login))
