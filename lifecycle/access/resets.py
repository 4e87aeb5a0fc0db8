"""Replacing a forgotten password through a link that is mailed."""

import secrets
from datetime import timedelta
from uuid import UUID

from django.contrib.auth.hashers import make_password
from django.db import transaction

from lifecycle import clock, mail
from lifecycle.access.logins import record_for_login
from lifecycle.access.models import Login, ResetLink
from lifecycle.access.passwords import end_password
from lifecycle.access.tokens import hash_secret
from lifecycle.audit.events import Event
from lifecycle.errors import NotFound
from lifecycle.journal.pinning import count_tick, notice_restore

LIFETIME = timedelta(hours=1)
_SPENT = "This link was already used, or has expired. Ask for a new one."
_TEXT = (
    "Somebody asked to reset your password for Vak. If it wasn't you, ignore this mail.\n"
    "This link works once, within an hour:"
)


def mail_reset_link(login_id: UUID) -> None:
    logins = Login.objects.filter(pk=login_id, memberships__tenant__is_demo=False)
    if login := logins.first():
        secret = secrets.token_urlsafe(32)
        ResetLink.objects.create(
            digest=hash_secret(secret), login=login, expire_date=clock.now() + LIFETIME
        )
        mail.send(login.email, "Reset your Vak password", _TEXT, f"/admin/password/reset/{secret}/")


def open_reset_link(secret: str) -> Login:
    links = ResetLink.objects.filter(digest=hash_secret(secret), expire_date__gt=clock.now())
    notice_restore()
    if link := links.select_related("login").first():
        return link.login
    raise NotFound(_SPENT)


def reset_password(secret: str, password: str) -> None:
    """It proves the address and ends every session. It signs nobody in."""
    login, hashed = open_reset_link(secret), make_password(password)
    with transaction.atomic():
        Login.objects.filter(pk=login.pk).update(password=hashed, vouched_by=None)
        if not ResetLink.objects.filter(digest=hash_secret(secret)).delete()[0]:
            raise NotFound(_SPENT)
        ResetLink.objects.filter(login=login).delete()
        record_for_login(login, Event.PASSWORD_RESET)
    end_password(login.id, login.password)
    count_tick()  # So that a restore that brings the link back is noticed.
