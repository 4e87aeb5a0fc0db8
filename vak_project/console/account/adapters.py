"""Where allauth's passwords and second factors meet Vak's rules."""

from base64 import b64encode
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.mfa.adapter import DefaultMFAAdapter
from django.core.exceptions import ImproperlyConfigured, PermissionDenied
from django.http import HttpRequest
from django.shortcuts import redirect

from lifecycle.access import factors, passwords, sealing
from lifecycle.access.models import Login
from lifecycle.journal.pinning import notice_restore
from vak_project.console.account.entering import Arrival, arrive

_SAID_BY_THE_PAGE = ("account/messages/logged_in.txt", "mfa/messages/recovery_codes_generated.txt")


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def pre_authenticate(self, request: HttpRequest, **credentials: Any) -> None:
        super().pre_authenticate(request, **credentials)
        passwords.bring_up_to_date(credentials.get("email", "").lower())

    def pre_login(self, request: HttpRequest, user: Login, **kwargs: Any) -> Any:
        """After a restore, the journal may yet change this login or its second factor."""
        notice_restore()
        passwords.bring_up_to_date(user.email)
        if not Login.objects.filter(pk=user.pk, password=user.password).exists():
            return redirect("account_login")
        return super().pre_login(request, user, **kwargs)

    def post_login(self, request: HttpRequest, user: Login, **kwargs: Any) -> Any:
        arrive(request, user, kwargs["signal_kwargs"] or Arrival())
        return super().post_login(request, user, **kwargs)

    def add_message(
        self, request: HttpRequest, level: int, template: str | None = None, *args: Any, **kw: Any
    ) -> None:
        if template not in _SAID_BY_THE_PAGE:
            super().add_message(request, level, template, *args, **kw)

    def set_password(self, user: Login, password: str) -> None:
        passwords.set_password(user, password)

    def get_client_ip(self, request: HttpRequest) -> str:
        try:
            return str(super().get_client_ip(request))
        except (ImproperlyConfigured, PermissionDenied):
            # It didn't come through all the proxies, so its header is only its own word.
            return str(request.META.get("REMOTE_ADDR", ""))


class SecondFactorAdapter(DefaultMFAAdapter):  # type: ignore[misc]
    def encrypt(self, text: str) -> str:
        return b64encode(sealing.seal(text, factors.CONTEXT)).decode()

    def decrypt(self, encrypted_text: str) -> str:
        return factors.open_secret(encrypted_text)
