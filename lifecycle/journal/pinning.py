"""Keeping a database and its key store together, and noticing when the database goes back."""

from allauth.mfa.models import Authenticator
from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import transaction

from lifecycle import clock, sql
from lifecycle.access.actor import Actor, Permission
from lifecycle.access.models import Invitation, ResetLink, SignInLink
from lifecycle.audit import log
from lifecycle.audit.events import Cause, Event
from lifecycle.channels.models import RESTORED, UNSENT, Delivery
from lifecycle.errors import Damaged, StoreRefused
from lifecycle.guests.models import GuestPass
from lifecycle.ids import new_id
from lifecycle.journal.models import Install
from lifecycle.keystore import database, signing
from lifecycle.keystore.models import AuditHead, Pin, TenantKey
from lifecycle.runs.models import Run, RunKind, RunStatus
from lifecycle.tenants.models import Tenant

MISSING_KEYSTORE = (
    "This database's key store is missing or empty. Nothing can be read without it, so Vak "
    "won't make a new one. Put it back, point VAK_KEYSTORE_URL at it, or get it from a backup "
    "destination with `vak data keys recover`."
)


def pin_together() -> None:
    """Introduce a new database to a new key store. It does nothing once they are pinned."""
    if Install.objects.exists():
        return
    if TenantKey.objects.exists():
        raise StoreRefused(
            "This key store belongs to a database that has data, but this database is empty. "
            "Put the database back, point VAK_DATABASE_URL at it, or run `vak data backup restore`."
        )
    with transaction.atomic(using=database.KEYS):
        pin = Pin.objects.first()
        if pin is None:
            pin = Pin.objects.create(
                install_id=new_id(), database_address=settings.DATABASE_ADDRESS
            )
            signing.create_signing_key()
    Install.objects.create(id=pin.install_id)


def check_pins(*, any_address: bool = False) -> None:
    """It runs before migrations too, so it reads only columns that every version has."""
    pin = Pin.objects.only("install_id", "database_address").first()
    if pin is None:
        raise StoreRefused(MISSING_KEYSTORE)
    if not Install.objects.filter(pk=pin.install_id).exists():
        raise StoreRefused("This key store belongs to another install of Vak.")
    if not any_address:
        database.check_address(pin.database_address)
    try:
        signing.public_key_digest()
    except Damaged:
        raise StoreRefused("The root key doesn't open this key store.") from None


def adopt_database(*, actor: Actor) -> None:
    """Accept this database's address. Processes that use the old one can no longer write."""
    actor.require(Permission.MANAGE_TENANT)
    check_pins(any_address=True)
    Pin.objects.update(database_address=settings.DATABASE_ADDRESS)
    log.record(actor, log.Fact(Event.DATABASE_ADOPTED, "tenant", actor.tenant_id))


def count_tick() -> None:
    """Commit a counter in the database, then copy it to the key store.

    The database is thus never behind the copy, unless it was restored from an older state.
    """
    check_pins()
    with transaction.atomic(durable=True):
        install = Install.objects.select_for_update().get()
        copy = Pin.objects.get().ticks
        if install.ticks < copy:
            _react_to_restore()
        install.ticks = max(install.ticks, copy) + 1
        install.save(update_fields=["ticks"])
    Pin.objects.filter(ticks__lt=install.ticks).update(ticks=install.ticks)


def notice_restore() -> None:
    """Call it before handing out work, since no tick may have run since a restore."""
    ((copy,),) = database.query("SELECT ticks FROM keystore_pin", [])
    if sql.run("SELECT ticks FROM lifecycle_install", [])[0][0] < copy:
        count_tick()


def _react_to_restore() -> None:
    # The restore brought back links and codes that were used, and sessions that were ended.
    for spent in (SignInLink, ResetLink, Invitation, GuestPass, Session):
        spent.objects.all().delete()
    Authenticator.objects.filter(type=Authenticator.Type.RECOVERY_CODES).delete()
    # Each may have been done or cancelled since.
    unsettled = Run.objects.filter(kind=RunKind.AGENT, finished_at=None)
    ended = {"error": "restored", "finished_at": clock.now(), "lease_expires_at": None}
    unsettled.filter(status=RunStatus.QUEUED).update(status=RunStatus.SKIPPED, **ended)
    unsettled.update(status=RunStatus.ABANDONED, **ended)
    Delivery.objects.filter(state__in=UNSENT).update(reason=RESTORED)
    Install.objects.update(restored_at=clock.now())
    AuditHead.objects.all().delete()
    Tenant.objects.update(expiry_paused_at=clock.now())
    for tenant_id in Tenant.objects.order_by("id").values_list("id", flat=True):
        fact = log.Fact(Event.RESTORE_DETECTED, "tenant", tenant_id, cause=Cause.POLICY)
        log.record(Actor.system(tenant_id), fact)
