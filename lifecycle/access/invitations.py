"""Inviting an address to a tenant.

A login spans tenants, and an owner who is shown a link can open it. So such a link opens no login
that exists, and one that it makes works in that tenant alone until the address is proven.
"""

import secrets
from contextlib import suppress
from datetime import timedelta
from enum import Enum, auto
from uuid import UUID

from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.db.models import QuerySet

from lifecycle import clock, mail
from lifecycle.access.actor import Actor, Permission, Role, Via
from lifecycle.access.logins import add_user, check_email, check_role, list_users
from lifecycle.access.models import Invitation, Login, Membership
from lifecycle.access.passwords import end_password, prove_address
from lifecycle.access.sealing import disguise, seal, unseal
from lifecycle.access.tokens import hash_secret
from lifecycle.audit import log
from lifecycle.audit.events import Event
from lifecycle.errors import Conflict, NotAllowed, NotFound
from lifecycle.ids import new_id
from lifecycle.journal.decisions import between_decisions, stay_current
from lifecycle.journal.pinning import count_tick, notice_restore
from lifecycle.tenants.directory import live_tenants

LIFETIME = timedelta(days=7)
_SPENT = "This invitation was already used, was withdrawn, or has expired. Ask for a new one."


class Step(Enum):
    """What whoever holds the link must do to accept."""

    CHOOSE_PASSWORD = auto()
    SIGN_IN = auto()
    PROVE_ADDRESS = auto()
    AGREE = auto()


def invite(email: str, role: Role, *, actor: Actor) -> tuple[Invitation, str | None]:
    """It replaces any earlier one. Gives the path of its link too, unless that was mailed."""
    actor.require(Permission.MANAGE_TENANT)
    email, secret, invitation_id = check_email(email), secrets.token_urlsafe(32), new_id()
    check_role(role)
    path, by_mail = f"/admin/invitation/{secret}/", mail.is_set_up()
    users = list_users(actor=actor)
    if user := users.filter(login__email=email).first():
        raise Conflict(f"{email} is already here, as {user.role}.", code="user_exists")
    if by_mail:
        # First, so that a mail that fails changes nothing, and no lock waits for the server.
        name = live_tenants().get(pk=actor.tenant_id).name
        text = (
            f"You are invited to {name} on Vak, as {role}.\n"
            f"This link works once, within {LIFETIME.days} days:"
        )
        mail.send(email, "You are invited to Vak", text, path)
    with between_decisions(actor.tenant_id):
        is_shell = actor.via is Via.CLI
        sender = None if is_shell else users.filter(login=actor.login_id, role=actor.role).first()
        if not (is_shell or sender):
            raise NotAllowed("Your role has just changed.")
        Invitation.objects.filter(tenant_id=actor.tenant_id, lookup=disguise(email)).delete()
        invitation = Invitation.objects.create(
            id=invitation_id,
            tenant_id=actor.tenant_id,
            digest=hash_secret(secret),
            lookup=disguise(email),
            address=seal(email, invitation_id.bytes),
            role=role,
            sender=sender,
            mailed=by_mail,
            expire_date=clock.now() + LIFETIME,
        )
        log.record(actor, log.Fact(Event.INVITED, "invitation", invitation.id, to_state=role))
    count_tick()
    return invitation, None if by_mail else path


def email_of(invitation: Invitation) -> str:
    return unseal(invitation.address, invitation.id.bytes)


def list_invitations(*, actor: Actor) -> QuerySet[Invitation]:
    actor.require(Permission.MANAGE_TENANT)
    return _pending().filter(tenant_id=actor.tenant_id).order_by("created_at")


def withdraw_invitation(invitation_id: UUID, *, actor: Actor) -> Invitation:
    found = list_invitations(actor=actor).filter(pk=invitation_id)
    with transaction.atomic():
        invitation = found.first()
        if invitation is None or not found.delete()[0]:
            raise NotFound("No open invitation has that id.")
        log.record(actor, log.Fact(Event.INVITATION_WITHDRAWN, "invitation", invitation_id))
    count_tick()
    return invitation


def open_invitation(secret: str) -> Invitation:
    if found := _still_good(_pending().filter(digest=hash_secret(secret))):
        return found[0]
    raise NotFound(_SPENT)


def login_of(invitation: Invitation) -> Login | None:
    return Login.objects.filter(email=email_of(invitation)).first()


def next_step(invitation: Invitation, signed_in: UUID | None) -> Step:
    if (login := login_of(invitation)) is None:
        return Step.CHOOSE_PASSWORD
    if login.vouched_by not in (None, invitation.tenant_id):
        return Step.CHOOSE_PASSWORD if invitation.proves_address else Step.PROVE_ADDRESS
    if login.id == signed_in:
        return Step.AGREE
    if invitation.proves_address and not login.has_usable_password():
        return Step.CHOOSE_PASSWORD
    return Step.SIGN_IN


def accept_invitation(secret: str, signed_in: UUID | None, password: str | None) -> Membership:
    invitation, hashed = open_invitation(secret), make_password(password)
    with between_decisions(invitation.tenant_id):
        # From here on nobody else can make or change this login.
        login, is_new = Login.objects.select_for_update().get_or_create(
            email=email_of(invitation), defaults={"password": hashed}
        )
        step = Step.CHOOSE_PASSWORD if is_new else next_step(invitation, signed_in)
        if step is not (Step.AGREE if password is None else Step.CHOOSE_PASSWORD):
            raise NotAllowed("Sign in with the address that was invited, then open the link again.")
        former = login.password
        if password is not None:
            login.password = hashed
            login.vouched_by = None if invitation.proves_address else invitation.tenant_id
            login.save(update_fields=["password", "vouched_by"])
        membership = _join(invitation, login.id)
    if password is not None:
        end_password(login.id, former)
    count_tick()
    return membership


def admit_proven(email: str) -> Login | None:
    """The login of an address that a provider verified. Without one, its invitations make it."""
    if not Login.objects.filter(email=email).exists():
        for invitation in _still_good(_pending().filter(lookup=disguise(email))):
            with suppress(NotFound), between_decisions(invitation.tenant_id):
                login, _ = Login.objects.get_or_create(
                    email=email, defaults={"password": make_password(None)}
                )
                _join(invitation, login.id)
            count_tick()
    found = Login.objects.filter(email=email).first()
    return found and prove_address(found)


def _join(invitation: Invitation, login_id: UUID) -> Membership:
    if not _pending().filter(pk=invitation.id).delete()[0]:
        raise NotFound(_SPENT)
    # The invitation lends its sender's right, and the record names who used it.
    actor = Actor(invitation.tenant_id, Role.OWNER, Via.CONSOLE, login_id)
    membership = add_user(email_of(invitation), Role(invitation.role), actor=actor)
    fact = log.Fact(Event.INVITATION_ACCEPTED, "invitation", invitation.id)
    log.record(membership.actor(Via.CONSOLE), fact)
    return membership


def _pending() -> QuerySet[Invitation]:
    return Invitation.objects.filter(expire_date__gt=clock.now(), tenant__in=live_tenants())


def _still_good(invitations: QuerySet[Invitation]) -> list[Invitation]:
    """Whatever ends one counts a tick, so that a restore that brings it back is noticed."""
    for tenant_id in invitations.values_list("tenant_id", flat=True):
        notice_restore()
        stay_current(tenant_id)
    return list(invitations.select_related("tenant").order_by("created_at"))
