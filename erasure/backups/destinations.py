"""Adding and retiring backup destinations and remotes."""

from contextlib import suppress
from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet

from erasure.backups import keycopies, leases
from erasure.backups.shelves import NOTHING, normalised
from erasure.backups.sites import Site
from lifecycle import clock, sql
from lifecycle.access.actor import Actor, Permission
from lifecycle.access.install import (
    can_for_install,
    record_for_all,
    require_for_install,
    require_shell,
)
from lifecycle.audit.events import Event
from lifecycle.errors import Conflict, InvalidInput, NotFound, VakError
from lifecycle.ids import new_id
from lifecycle.keystore.models import Destination, DestinationKind

KEEP_DAYS = 35
PUSH_MINUTES = 5
_YEAR_MINUTES = 366 * 24 * 60


def in_use(kind: DestinationKind | None = None) -> QuerySet[Destination]:
    found = Destination.objects.filter(retired_at=None).order_by("added_at")
    return found.filter(kind=kind) if kind else found


def list_destinations(kind: DestinationKind | None, *, actor: Actor) -> QuerySet[Destination]:
    actor.require(Permission.OVERSEE)
    return in_use(kind)


def error_of(destination: Destination, actor: Actor) -> str | None:
    """Its words may name a path or a host, which other tenants aren't told."""
    error = destination.keys_error or destination.error or None
    return error and (error if can_for_install(actor, Permission.OVERSEE) else "It is failing.")


def find_destination(
    kind: DestinationKind | None, name: str | UUID | None, *, actor: Actor
) -> Destination:
    """By its id or its place. With neither, the only one."""
    found = list(list_destinations(kind, actor=actor))
    if name is not None:
        found = [
            one for one in found if str(name) == str(one.id) or normalised(str(name)) == one.url
        ]
    if len(found) > 1:
        raise InvalidInput(f"There are several {_noun(kind)}s. Name one.", param="destination")
    if not found:
        raise NotFound(f"There is no {'such ' * (name is not None)}{_noun(kind)}.")
    return found[0]


def provide_destination(kind: DestinationKind, url: str, *, actor: Actor) -> Destination:
    """From now on every erasure waits for it. One of ours that was moved is known by its lease."""
    require_shell(actor, Permission.OPERATE)
    url = normalised(url)
    with suppress(NotFound):
        return find_destination(kind, url, actor=actor)
    if not url.startswith("s3://") and Path(url).is_relative_to(settings.VAK_HOME.path):
        raise InvalidInput("A destination inside VAK_HOME would be lost with it.", param="to")
    site = Site(url)
    site.shelf.prepare()
    if {site.shelf.tag(leases.FILE), site.shelf.tag(leases.SPARE)} == {NOTHING}:
        if in_use().filter(url=url).exists() or any(
            "lost+found" not in one for one in site.shelf.names("")
        ):
            raise Conflict("That place has other files. Choose an empty one.", code="not_empty")
        leases.first_lease(site, new_id(), kind)
    lease, _ = leases.read_lease(site)
    if lease.kind != kind:
        raise Conflict(f"That place is a {_noun(lease.kind)}.", code="wrong_kind")
    if leases.is_anothers(lease):
        raise Conflict(f"{lease.host} is the writer there now.", code="lease_held")
    _refuse_a_second_copy(lease.destination_id)
    destination, _ = Destination.objects.update_or_create(
        id=lease.destination_id,
        defaults={"url": url, "retired_at": None, "keys_left": False},
        create_defaults={
            "kind": kind,
            "url": url,
            "keep_days": KEEP_DAYS,
            "every_minutes": PUSH_MINUTES if kind is DestinationKind.REMOTE else None,
            "added_at": clock.now(),
        },
    )
    record_for_all(actor, Event.DESTINATION_SET, "destination", destination.id)
    return destination


def set_schedule(
    destination: Destination,
    every_minutes: int | None,
    keep_days: int | None = None,
    *,
    actor: Actor,
) -> Destination:
    """With no interval, the worker only keeps its key store fresh. No backup's expiry changes."""
    require_for_install(actor, Permission.OPERATE)
    check_schedule(every_minutes, keep_days)
    destination.every_minutes = every_minutes
    destination.keep_days = keep_days or destination.keep_days
    destination.save(update_fields=["every_minutes", "keep_days"])
    record_for_all(actor, Event.DESTINATION_SET, "destination", destination.id)
    return destination


def check_schedule(every_minutes: int | None, keep_days: int | None = None) -> None:
    for name, value, most in (
        ("every", every_minutes, _YEAR_MINUTES),
        ("keep_days", keep_days, 36_500),
    ):
        if value is not None and not 1 <= value <= most:
            raise InvalidInput(f"`{name}` is out of range.", param=name)


def retire_destination(destination: Destination, *, leave_keys: bool = False, actor: Actor) -> None:
    """Its copy of the key store goes, since nothing would keep that fresh. Its backups stay."""
    require_shell(actor, Permission.MANAGE_TENANT)
    with sql.locked(sql.Lock.KEY_COPY, destination.id):
        try:
            if not leave_keys:
                _remove_keys(destination)
        except VakError as error:
            raise Conflict(
                f"Its copy of the key store can't be removed. {error} To retire it all the same, "
                "add --leave-keys: whatever is erased later then stays readable from there.",
                code="keys_left",
            ) from None
        retired = {
            "retired_at": clock.now(),
            "keys_left": leave_keys,
            "keys_error": "",
            "keys_copied_at": None,
        }
        Destination.objects.filter(pk=destination.id).update(**retired)
    record_for_all(actor, Event.DESTINATION_RETIRED, "destination", destination.id)


def _remove_keys(destination: Destination) -> None:
    keycopies.refresh(destination)  # It refuses if that copy has anything that would be lost.
    Site(destination.url).shelf.remove([keycopies.FILE])


def _refuse_a_second_copy(destination_id: UUID) -> None:
    earlier = in_use().filter(pk=destination_id).first()
    if earlier and Site(earlier.url).shelf.tag(keycopies.FILE) != NOTHING:
        raise Conflict(
            f"That is a copy of {earlier.url}, whose key store would then go stale. Remove one.",
            code="copied_destination",
        )


def _noun(kind: str | None) -> str:
    return "remote" if kind == DestinationKind.REMOTE else "backup destination"
