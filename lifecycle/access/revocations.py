"""Taking access away. These are decisions, so a restore can't hand it back."""

from uuid import UUID

from lifecycle.access import spares
from lifecycle.access.actor import Actor, Permission, Role
from lifecycle.access.logins import check_role, find_user, list_users, person_for
from lifecycle.access.models import Invitation, Login, Membership, Token
from lifecycle.access.tokens import list_tokens
from lifecycle.artifacts.models import Share, SpaceShare
from lifecycle.audit.events import Event
from lifecycle.audit.log import Fact
from lifecycle.errors import Conflict, NotFound
from lifecycle.journal.decisions import decide
from lifecycle.journal.entries import Applying, Entry
from lifecycle.people.models import Person


class TokenRevoked(Entry, tag="token.revoked"):
    token_id: UUID

    def apply(self, to: Applying) -> None:
        if Token.objects.filter(pk=self.token_id, revoked_at=None).update(revoked_at=to.at):
            to.audit(Fact(Event.TOKEN_REVOKED, "token", self.token_id))


class UserRemoved(Entry, tag="user.removed"):
    login_id: UUID

    def apply(self, to: Applying) -> None:
        if Membership.objects.filter(tenant_id=to.tenant_id, login_id=self.login_id).delete()[0]:
            for grants in (Share.objects, SpaceShare.objects):
                grants.filter(tenant_id=to.tenant_id, user_id=self.login_id).delete()
            Login.objects.filter(pk=self.login_id, memberships=None).delete()
            to.audit(Fact(Event.USER_REMOVED, "login", self.login_id))


class RoleSet(Entry, tag="user.role"):
    login_id: UUID
    role: Role
    person_id: UUID | None

    def apply(self, to: Applying) -> None:
        users = Membership.objects.filter(tenant_id=to.tenant_id, login_id=self.login_id)
        for user in users.exclude(role=self.role):
            if self.person_id and not Person.objects.filter(pk=self.person_id).exists():
                # A restore dropped them. A member with no person must not be left to write.
                return UserRemoved(self.login_id).apply(to)
            users.update(role=self.role, person_id=self.person_id)
            Invitation.objects.filter(sender=user).delete()
            to.audit(Fact(Event.ROLE_SET, "login", self.login_id, user.role, self.role))
        return None


def revoke_token(token_id: UUID, *, actor: Actor) -> Token:
    token = list_tokens(actor=actor).filter(pk=token_id)
    if not token.exists():
        raise NotFound("No token has that id.")
    decide(actor, lambda: TokenRevoked(token_id))
    return token.get()


def remove_user(email: str, *, actor: Actor) -> UUID:
    """End a user's role here, with their tokens, and their login if it has no other role.

    Their conversations stay.
    """
    actor.require(Permission.MANAGE_TENANT)

    def check() -> UserRemoved:
        user = find_user(email, actor=actor)
        _keep_an_owner(user, actor)
        return UserRemoved(user.login_id)

    removed = decide(actor, check)
    spares.destroy_those_of_nobody()
    return removed.login_id


def set_role(email: str, role: Role, *, actor: Actor) -> Membership:
    """Their tokens and sessions have the new role from their next request on."""
    actor.require(Permission.MANAGE_TENANT)
    check_role(role)

    def check() -> RoleSet | None:
        user = find_user(email, actor=actor)
        if user.role == role:
            return None
        _keep_an_owner(user, actor)
        return RoleSet(user.login_id, role, person_for(user.login.email, role, actor))

    decide(actor, check)
    return find_user(email, actor=actor)


def why_must_stay(user: Membership, *, actor: Actor) -> str | None:
    """Why the user can be neither removed nor given another role, if that is so."""
    others = list_users(actor=actor).filter(role=Role.OWNER).exclude(pk=user.pk)
    if user.role == Role.OWNER and not others.exists():
        return "A tenant needs an owner. Add another one first."
    return None


def _keep_an_owner(leaving: Membership, actor: Actor) -> None:
    if why := why_must_stay(leaving, actor=actor):
        raise Conflict(why, code="last_owner")
