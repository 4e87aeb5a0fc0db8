"""Adding users to a tenant, finding them, and changing their logins."""

from uuid import UUID

from allauth.mfa.models import Authenticator
from django.contrib.auth.hashers import make_password
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from lifecycle.access.actor import USER_ROLES, Actor, Permission, Role, Via
from lifecycle.access.models import Invitation, Login, Membership
from lifecycle.access.sealing import disguise
from lifecycle.audit import log
from lifecycle.audit.events import Event
from lifecycle.errors import Conflict, InvalidInput, NotFound
from lifecycle.jsontext import check_text
from lifecycle.keystore.root import TenantKeys
from lifecycle.people.identities import provide_person


def check_email(email: str) -> str:
    email = check_text(email, "email", 254).lower()
    try:
        validate_email(email)
    except ValidationError:
        raise InvalidInput(f"{email} is not an email address.", param="email") from None
    return email


def check_role(role: Role) -> None:
    if role not in USER_ROLES:
        raise InvalidInput(f"A user can't have the role {role}.", param="role")


def person_for(email: str, role: Role, actor: Actor) -> UUID | None:
    """Only a member is tied to a person, whose conversations are then their own."""
    if role is not Role.MEMBER:
        return None
    return provide_person(TenantKeys(actor.tenant_id), f"email:{email}")


def add_user(email: str, role: Role, *, actor: Actor) -> Membership:
    """Give a login, new or not, a role here. A new one has no password until it sets one."""
    actor.require(Permission.MANAGE_TENANT)
    email = check_email(email)
    check_role(role)
    with transaction.atomic():
        login, _ = Login.objects.get_or_create(
            email=email, defaults={"password": make_password(None)}
        )
        membership, made = Membership.objects.get_or_create(
            tenant_id=actor.tenant_id, login=login, defaults={"role": role}
        )
        if not made:
            raise Conflict(f"{email} is already here, as {membership.role}.", code="user_exists")
        membership.person_id = person_for(email, role, actor)
        membership.save(update_fields=["person"])
        Invitation.objects.filter(tenant_id=actor.tenant_id, lookup=disguise(email)).delete()
        log.record(actor, log.Fact(Event.USER_ADDED, "login", login.id, to_state=role))
    return membership


def list_users(*, actor: Actor) -> QuerySet[Membership]:
    actor.require(Permission.MANAGE_TENANT)
    users = Membership.objects.filter(tenant_id=actor.tenant_id)
    apps = Authenticator.objects.filter(user=OuterRef("login"), type=Authenticator.Type.TOTP)
    return users.annotate(two_factor=Exists(apps)).select_related("login").order_by("created_at")


def find_user(email: str, *, actor: Actor) -> Membership:
    email = check_email(email)
    if membership := list_users(actor=actor).filter(login__email=email).first():
        return membership
    raise NotFound(f"{email} is not a user of this tenant.")


def get_user(login_id: UUID, *, actor: Actor) -> Membership:
    if membership := list_users(actor=actor).filter(login_id=login_id).first():
        return membership
    raise NotFound("No user of this tenant has that id.")


def choose_mail(login: Login, wanted: bool) -> None:
    Login.objects.filter(pk=login.pk).update(wants_mail=wanted)


def record_for_login(login: Login, event: Event) -> None:
    """Put a user's own act in the audit log of each of their tenants."""
    for membership in login.memberships.order_by("tenant_id"):
        log.record(membership.actor(Via.CONSOLE), log.Fact(event, "login", login.id))
