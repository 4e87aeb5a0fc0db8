"""Replacing a forgotten password through a link that is mailed."""

import logging
import secrets
from datetime import timedelta
from uuid import UUID

from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.db.models import QuerySet

from lifecycle import clock, mail
from lifecycle.access.logins import record_for_login
from lifecycle.access.models import Login, ResetLink, ResetMail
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
# Each may wait ten seconds for a server that is down.
_AT_ONCE = 5

logger = logging.getLogger(__name__)


def mail_reset_link(login_id: UUID) -> None:
    """If that fails, it is tried again for as long as its link would have lasted."""
    ResetMail.objects.filter(login_id=login_id).delete()
    logins = Login.objects.filter(pk=login_id, memberships__tenant__is_demo=False)
    if (login := logins.first()) and not _mailed(login):
        now = clock.now()
        again = {"retry_at": now + mail.wait_after(0), "expire_date": now + LIFETIME}
        ResetMail.objects.get_or_create(login=login, defaults={"failures": 1, **again})


def due_again() -> QuerySet[ResetMail]:
    return ResetMail.objects.filter(retry_at__lte=clock.now(), expire_date__gt=clock.now())


def mail_again() -> None:
    """One process at a time."""
    for one in due_again().select_related("login").order_by("retry_at")[:_AT_ONCE]:
        row = ResetMail.objects.filter(pk=one.pk)
        if _mailed(one.login):
            row.delete()
        else:
            retry_at = clock.now() + mail.wait_after(one.failures)
            row.update(failures=one.failures + 1, retry_at=retry_at)


def _mailed(login: Login) -> bool:
    """Each try has a new link, since no secret is stored."""
    secret = secrets.token_urlsafe(32)
    link = ResetLink.objects.create(
        digest=hash_secret(secret), login=login, expire_date=clock.now() + LIFETIME
    )
    try:
        mail.send(login.email, "Reset your Vak password", _TEXT, f"/admin/password/reset/{secret}/")
    except mail.NotSent as error:
        logger.warning("A password reset wasn't mailed. %s", error)
        link.delete()
        return False
    return True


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
