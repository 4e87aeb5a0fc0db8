"""Replacing a password. Ending the old one is a decision, so a restore can't bring it back."""

from uuid import UUID

from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.db.models import QuerySet

from lifecycle.access import spares
from lifecycle.access.actor import Via
from lifecycle.access.models import Login, Membership, ResetLink, ResetMail
from lifecycle.access.sealing import disguise, seal, unseal
from lifecycle.errors import Conflict
from lifecycle.journal.decisions import decide, stay_current
from lifecycle.journal.entries import Applying, Entry
from lifecycle.keystore.models import SecretKind

# After an unusable password, it says that a restore brought back one that had been replaced.
_REPLACED = ":replaced"


class PasswordEnded(Entry, tag="user.password_ended"):
    """The journal outlives a login, so it has nothing against which to guess either password."""

    login_id: UUID
    # A keyed hash of the salted hash that was stored.
    mark: bytes

    def apply(self, to: Applying) -> None:
        login = Login.objects.filter(pk=self.login_id).first()
        if login and disguise(login.password) == self.mark:
            _unchanged(login).update(password=make_password(None) + _REPLACED)


def set_password(login: Login, password: str) -> None:
    """It never overwrites a reset that came after this request's session was checked."""
    bring_up_to_date(login.email)
    unchanged, former = _unchanged(login), login.password
    login.set_password(password)
    if not unchanged.update(password=login.password):
        raise Conflict("The password has just been changed elsewhere. Sign in again.")
    end_password(login.id, former)


def prove_address(login: Login) -> Login:
    """Its address's holder has come. Whoever had it on an owner's word loses their way in."""
    bring_up_to_date(login.email)
    login.refresh_from_db()
    unproven = Login.objects.filter(pk=login.pk).exclude(vouched_by=None)
    if unproven.update(vouched_by=None, password=make_password(None)):
        end_password(login.id, login.password)
    login.refresh_from_db()
    return login


def end_password(login_id: UUID, former: str) -> None:
    """Call it with the hash that was stored, once its replacement is committed."""
    for asked in (ResetLink, ResetMail):
        asked.objects.filter(login_id=login_id).delete()
    with transaction.atomic():
        # Under the row's lock, so that of two changes the later one's spare is what stays.
        login = Login.objects.select_for_update(no_key=True).filter(pk=login_id).first()
        if login and login.has_usable_password():
            spares.keep(login_id, SecretKind.PASSWORD, seal(login.password, login_id.bytes))
        else:
            spares.destroy(login_id, SecretKind.PASSWORD)
    for membership in Membership.objects.filter(login_id=login_id):
        decide(membership.actor(Via.CONSOLE), lambda: PasswordEnded(login_id, disguise(former)))


def bring_up_to_date(email: str) -> None:
    """Call it before a login is let in. After a restore, its newest password takes over."""
    users = Membership.objects.filter(login__email=email)
    for tenant_id in users.values_list("tenant_id", flat=True):
        stay_current(tenant_id)
    for login in Login.objects.filter(email=email, password__endswith=_REPLACED):
        if sealed := spares.find(login_id=login.id, kind=SecretKind.PASSWORD):
            _unchanged(login).update(password=unseal(sealed, login.id.bytes))


def _unchanged(login: Login) -> QuerySet[Login]:
    return Login.objects.filter(pk=login.pk, password=login.password)
