"""Taking access away. These are decisions, so a restore can't hand it back."""

from uuid import UUID

from lifecycle.access.actor import Actor, Permission, Role
from lifecycle.access.logins import find_user, list_users
from lifecycle.access.models import Membership, Token
from lifecycle.access.tokens import list_tokens
from lifecycle.audit.events import Event
from lifecycle.audit.log import Fact
from lifecycle.errors import Conflict, NotFound
from lifecycle.journal.decisions import decide
from lifecycle.journal.entries import Applying, Entry


class TokenRevoked(Entry, tag="token.revoked"):
    token_id: UUID

    def apply(self, to: Applying) -> None:
        if Token.objects.filter(pk=self.token_id, revoked_at=None).update(revoked_at=to.at):
            to.audit(Fact(Event.TOKEN_REVOKED, "token", self.token_id))


class UserRemoved(Entry, tag="user.removed"):
    login_id: UUID

    def apply(self, to: Applying) -> None:
        if Membership.objects.filter(tenant_id=to.tenant_id, login_id=self.login_id).delete()[0]:
            to.audit(Fact(Event.USER_REMOVED, "login", self.login_id))


def revoke_token(token_id: UUID, *, actor: Actor) -> Token:
    token = list_tokens(actor=actor).filter(pk=token_id)
    if not token.exists():
        raise NotFound("No token has that id.")
    decide(actor, lambda: TokenRevoked(token_id))
    return token.get()


def remove_user(email: str, *, actor: Actor) -> UUID:
    """End a user's role here, with their tokens and links. Their conversations stay."""
    actor.require(Permission.MANAGE_TENANT)

    def check() -> UserRemoved:
        user = find_user(email, actor=actor)
        if not list_users(actor=actor).filter(role=Role.OWNER).exclude(pk=user.pk).exists():
            raise Conflict("A tenant needs an owner. Add another one first.", code="last_owner")
        return UserRemoved(user.login_id)

    return decide(actor, check).login_id
