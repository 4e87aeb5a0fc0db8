"""Replacing a password. Ending the old one is a decision, so a restore can't bring it back."""

from uuid import UUID

from django.contrib.auth.hashers import is_password_usable, make_password
from django.db.models import QuerySet

from lifecycle.access.actor import Via
from lifecycle.access.models import Login, Membership, ResetLink
from lifecycle.access.sealing import disguise
from lifecycle.errors import Conflict
from lifecycle.journal.decisions import decide
from lifecycle.journal.entries import Applying, Entry


class PasswordEnded(Entry, tag="user.password_ended"):
    """The journal outlives a login, so it has nothing against which to guess either password."""

    login_id: UUID
    # A keyed hash of the salted hash that was stored.
    mark: bytes

    def apply(self, to: Applying) -> None:
        login = Login.objects.filter(pk=self.login_id).first()
        if login and disguise(login.password) == self.mark:
            _unchanged(login).update(password=make_password(None))


def set_password(login: Login, password: str) -> None:
    """It never overwrites a reset that came after this request's session was checked."""
    unchanged, former = _unchanged(login), login.password
    login.set_password(password)
    if not unchanged.update(password=login.password):
        raise Conflict("The password has just been changed elsewhere. Sign in again.")
    ResetLink.objects.filter(login=login).delete()
    end_password(login.id, former)


def prove_address(login: Login) -> Login:
    """Its address's holder has come. Whoever had it on an owner's word loses their way in."""
    unproven = Login.objects.filter(pk=login.pk).exclude(vouched_by=None)
    if unproven.update(vouched_by=None, password=make_password(None)):
        end_password(login.id, login.password)
    login.refresh_from_db()
    return login


def end_password(login_id: UUID, former: str) -> None:
    """Call it with the hash that was stored, once its replacement is committed."""
    if is_password_usable(former):
        for membership in Membership.objects.filter(login_id=login_id):
            decide(membership.actor(Via.CONSOLE), lambda: PasswordEnded(login_id, disguise(former)))


def _unchanged(login: Login) -> QuerySet[Login]:
    return Login.objects.filter(pk=login.pk, password=login.password)
