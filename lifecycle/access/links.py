"""One-time links: to sign in, and to set up the first owner."""

import secrets
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet

from lifecycle import clock
from lifecycle.access.actor import Actor, Via
from lifecycle.access.logins import find_user
from lifecycle.access.models import Membership, SignInLink
from lifecycle.access.passwords import end_password, prove_address
from lifecycle.access.tokens import hash_secret
from lifecycle.audit import log
from lifecycle.audit.events import Event
from lifecycle.errors import NotFound
from lifecycle.journal.decisions import stay_current
from lifecycle.journal.pinning import count_tick, notice_restore
from lifecycle.tenants.directory import create_tenant, live_tenants

LIFETIME = timedelta(hours=24)
_SPENT = "This link was already used, or has expired. Ask for a new one."


def needs_setup() -> bool:
    return not live_tenants().filter(is_demo=False).exists()


def issue_setup_link() -> str:
    SignInLink.objects.filter(membership=None).delete()
    return _issue(None)


def issue_sign_in_link(email: str, *, actor: Actor) -> str:
    """For the CLI only: a login spans tenants, so only whoever owns the install may open one."""
    membership = find_user(email, actor=actor)
    notice_restore()  # Or noticing it later would end this link too.
    with transaction.atomic():
        secret = _issue(membership)
        log.record(actor, log.Fact(Event.LINK_ISSUED, "login", membership.login_id))
    return secret


def redeem_sign_in_link(secret: str) -> Membership:
    notice_restore()
    for tenant_id in (
        _unspent(secret).exclude(membership=None).values_list("membership__tenant_id", flat=True)
    ):
        stay_current(tenant_id)
    link = _unspent(secret).select_related("membership__login").first()
    if link is None or link.membership is None or not _unspent(secret).delete()[0]:
        raise NotFound(_SPENT)
    count_tick()  # So that a restore that brings the link back is noticed.
    prove_address(link.membership.login)
    return link.membership


def check_setup_link(secret: str) -> None:
    if not (needs_setup() and _unspent(secret).filter(membership=None).exists()):
        raise NotFound(_SPENT)


def set_up(secret: str, tenant_name: str, email: str, password: str) -> Membership:
    with transaction.atomic():
        check_setup_link(secret)
        if not _unspent(secret).delete()[0]:
            raise NotFound(_SPENT)
        owner = create_tenant(tenant_name, email, via=Via.CONSOLE)
        login, former = owner.login, owner.login.password
        login.vouched_by = None
        login.set_password(password)
        login.save(update_fields=["password", "vouched_by"])
    end_password(login.id, former)
    return owner


def _issue(membership: Membership | None) -> str:
    secret = secrets.token_urlsafe(32)
    SignInLink.objects.create(
        digest=hash_secret(secret), membership=membership, expire_date=clock.now() + LIFETIME
    )
    return secret


def _unspent(secret: str) -> QuerySet[SignInLink]:
    return SignInLink.objects.filter(digest=hash_secret(secret), expire_date__gt=clock.now())
