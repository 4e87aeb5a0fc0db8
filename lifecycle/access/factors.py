"""A login's second factor. Taking it off is a decision, so a restore can't put a lost one back."""

from datetime import datetime
from uuid import UUID

from allauth.mfa.models import Authenticator
from django.db.models import Max

from lifecycle.access.actor import Actor, Permission, Via
from lifecycle.access.install import require_shell
from lifecycle.access.logins import find_user
from lifecycle.access.models import Login
from lifecycle.audit.events import Event
from lifecycle.audit.log import Fact
from lifecycle.errors import Conflict
from lifecycle.journal.decisions import decide
from lifecycle.journal.entries import Applying, Entry


class SecondFactorRemoved(Entry, tag="user.second_factor_removed"):
    login_id: UUID
    # So that a replay spares one that was set up afterwards.
    made_until: datetime

    def apply(self, to: Applying) -> None:
        Authenticator.objects.filter(user=self.login_id, created_at__lte=self.made_until).delete()
        to.audit(Fact(Event.SECOND_FACTOR_REMOVED, "login", self.login_id))


def has_second_factor(login: Login) -> bool:
    return bool(Authenticator.objects.filter(user=login, type=Authenticator.Type.TOTP).exists())


def remove_own_second_factor(login: Login) -> None:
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
    for actor in in_each_tenant:
        decide(actor, lambda: SecondFactorRemoved(login.id, newest))
