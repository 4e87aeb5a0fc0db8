"""A login's second factor. Turning it on and off are decisions, so a restore undoes neither."""

from base64 import b64decode
from datetime import datetime
from uuid import UUID

from allauth.mfa.models import Authenticator
from django.db.models import Max

from lifecycle.access import spares
from lifecycle.access.actor import Actor, Permission, Via
from lifecycle.access.install import require_shell
from lifecycle.access.logins import find_user
from lifecycle.access.models import Login, Membership
from lifecycle.access.sealing import unseal
from lifecycle.audit.events import Event
from lifecycle.audit.log import Fact
from lifecycle.audit.models import AuditRecord
from lifecycle.errors import Conflict, NotAllowed
from lifecycle.journal.decisions import decide
from lifecycle.journal.entries import Applying, Entry
from lifecycle.keystore.models import SecretKind
from lifecycle.tenants.directory import live_tenants
from lifecycle.tenants.models import Tenant

CONTEXT = b"second factor"
_SPARE = "spare:"


class SecondFactorAdded(Entry, tag="user.second_factor_added"):
    login_id: UUID
    made_at: datetime
    # Only the name of its spare, since the journal outlives it.
    secret: str

    def apply(self, to: Applying) -> None:
        if not Login.objects.filter(pk=self.login_id).exists():
            return
        # Tenants catch up in any order, so an older or a newer one may be there.
        Authenticator.objects.filter(user=self.login_id, created_at__lt=self.made_at).delete()
        Authenticator.objects.get_or_create(
            user_id=self.login_id,
            type=Authenticator.Type.TOTP,
            defaults={"created_at": self.made_at, "data": {"secret": self.secret}},
        )
        to.audit(Fact(Event.SECOND_FACTOR_ADDED, "login", self.login_id))


class SecondFactorRemoved(Entry, tag="user.second_factor_removed"):
    login_id: UUID
    # So that a replay spares one that was set up afterwards.
    made_until: datetime

    def apply(self, to: Applying) -> None:
        Authenticator.objects.filter(user=self.login_id, created_at__lte=self.made_until).delete()
        if Membership.objects.filter(tenant_id=to.tenant_id, login_id=self.login_id).exists():
            to.audit(Fact(Event.SECOND_FACTOR_REMOVED, "login", self.login_id))


class SecondFactorRequired(Entry, tag="tenant.second_factor_required"):
    required: bool

    def apply(self, to: Applying) -> None:
        Tenant.objects.filter(pk=to.tenant_id).update(two_factor_required=self.required)
        state = "required" if self.required else "optional"
        to.audit(Fact(Event.TWO_FACTOR_SET, "tenant", to.tenant_id, to_state=state))


def require_second_factor(required: bool, *, actor: Actor) -> Tenant:
    """It bears on sessions, from their next page on, and not on tokens or guests."""
    actor.require(Permission.MANAGE_TENANT)
    tenant = Tenant.objects.filter(pk=actor.tenant_id)
    differs = tenant.exclude(two_factor_required=required)
    decide(actor, lambda: SecondFactorRequired(required) if differs.exists() else None)
    return tenant.get()


def required_by(login: Login) -> Tenant | None:
    strict = login.open_memberships().filter(tenant__two_factor_required=True).first()
    return strict.tenant if strict else None


def open_secret(stored: str) -> str:
    """One that a restore dropped is read from its spare."""
    if not stored.startswith(_SPARE):
        return unseal(b64decode(stored), CONTEXT)
    if sealed := spares.find(id=stored.removeprefix(_SPARE)):
        return unseal(sealed, CONTEXT)
    raise NotAllowed(
        "Your second factor was lost in a restore. Whoever runs Vak can take it off with "
        "`vak users two-factor-off`."
    )


def has_second_factor(login: Login) -> bool:
    return bool(Authenticator.objects.filter(user=login, type=Authenticator.Type.TOTP).exists())


def record_second_factor(login: Login) -> None:
    """Call it once allauth has stored one."""
    made = Authenticator.objects.get(user=login, type=Authenticator.Type.TOTP)
    spare_id = spares.keep(login.id, SecretKind.SECOND_FACTOR, b64decode(made.data["secret"]))
    added = SecondFactorAdded(login.id, made.created_at, f"{_SPARE}{spare_id}")
    for membership in login.memberships.all():
        decide(membership.actor(Via.CONSOLE), lambda: added)


def remove_own_second_factor(login: Login) -> None:
    if tenant := required_by(login):
        raise Conflict(f"{tenant.name} requires two-factor sign-in.", code="required")
    _remove(login, [one.actor(Via.CONSOLE) for one in login.memberships.all()])


def remove_lost_second_factor(email: str, *, actor: Actor) -> Login:
    """For the shell only, since it guards the login's roles in other tenants too."""
    require_shell(actor, Permission.MANAGE_TENANT)
    login = find_user(email, actor=actor).login
    others = login.memberships.exclude(tenant_id=actor.tenant_id)
    _remove(login, [actor, *(Actor(one.tenant_id, actor.role, actor.via) for one in others)])
    return login


def _remove(login: Login, in_each_tenant: list[Actor]) -> None:
    newest = Authenticator.objects.filter(user=login).aggregate(at=Max("created_at"))["at"]
    if newest is None:
        raise Conflict(f"{login.email} has no second factor.", code="wrong_state")
    # The journal of a tenant that the login has left would otherwise put it back.
    told = AuditRecord.objects.filter(subject_id=login.id, event=Event.SECOND_FACTOR_ADDED)
    left = live_tenants().filter(pk__in=told.values("tenant_id"))
    left = left.exclude(pk__in=[actor.tenant_id for actor in in_each_tenant])
    for actor in (*in_each_tenant, *(Actor.system(tenant.id) for tenant in left)):
        decide(actor, lambda: SecondFactorRemoved(login.id, newest))
    spares.destroy(login.id, SecretKind.SECOND_FACTOR)
