"""Paths in the data folder that Vak didn't put there. None is ever deleted."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from os.path import lexists
from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from lifecycle import clock
from lifecycle.access.actor import Actor
from lifecycle.access.install import first_tenant_id
from lifecycle.audit import log
from lifecycle.audit.events import Cause, Event
from lifecycle.ids import new_id
from lifecycle.keystore.models import DataKey, ObjectGrant, TenantKey
from lifecycle.keystore.notes import open_value, seal_value
from lifecycle.objects.files import folder_of, incoming_folder
from reconciler.incidents import list_incidents
from reconciler.models import Incident, IncidentKind

_MOST = 100
_ID = re.compile("[0-9a-f]{32}")
_IN_HOME = {"postgres", "keys", "objects", "runtime", "quarantine", "models", "lost+found"}
_IN_KEYS = {"root.key", "session.key", "keys.sqlite3", "keys.sqlite3-wal", "keys.sqlite3-shm"}


def list_strays(*, actor: Actor) -> QuerySet[Incident]:
    return list_incidents(actor=actor).filter(kind=IncidentKind.PATH)


def path_of(incident: Incident) -> str:
    """Where it was found, within the data folder."""
    return _path(incident).decode(errors="replace")


def look_for_strays(tenant_id: UUID) -> None:
    """Among the objects they are quarantined. Elsewhere they may be the operator's, and stay."""
    home, still_open = settings.VAK_HOME, set()
    for incident in Incident.objects.filter(
        tenant_id=tenant_id, kind=IncidentKind.PATH, resolved_at=None
    ):
        found = home.path / os.fsdecode(_path(incident))
        if lexists(
            _aside(incident.tenant_id, incident.id) / found.name if incident.quarantined else found
        ):
            still_open.add(None if incident.quarantined else found)
        else:
            incident.resolved_at = clock.now()
            incident.save()
    strays = [*_among_objects(tenant_id)]
    if tenant_id == first_tenant_id():
        strays += _outside_any_tenant()
    for path in [one for one in strays if one not in still_open][:_MOST]:
        _open_incident(tenant_id, path)


def _open_incident(tenant_id: UUID, path: Path) -> None:
    home, incident_id = settings.VAK_HOME, new_id()
    is_moved = False
    if path.is_relative_to(home.objects):
        with suppress(OSError):
            _aside(tenant_id, incident_id).mkdir(0o700, parents=True)
            is_moved = bool(path.rename(_aside(tenant_id, incident_id) / path.name))
    sealed = seal_value(tenant_id, incident_id, "path", bytes(path.relative_to(home.path)))
    with transaction.atomic():
        Incident.objects.create(
            id=incident_id,
            tenant_id=tenant_id,
            sealed_path=sealed,
            quarantined=is_moved,
            created_at=clock.now(),
        )
        fact = log.Fact(Event.PATH_UNDECLARED, "incident", incident_id, cause=Cause.POLICY)
        log.record(Actor.system(tenant_id), fact)


def _among_objects(tenant_id: UUID) -> Iterator[Path]:
    """An object has its grant, and a bundle its key, before its file is there."""
    paths = [one for one in folder_of(tenant_id).glob("*") if one != incoming_folder(tenant_id)]
    ids = {UUID(one.name) for one in paths if _ID.fullmatch(one.name)}
    ids -= set(ObjectGrant.objects.filter(object_id__among=ids).values_list("object_id", flat=True))
    ids -= set(DataKey.objects.filter(subject_id__among=ids).values_list("subject_id", flat=True))
    return (one for one in paths if not _ID.fullmatch(one.name) or UUID(one.name) in ids)


def _outside_any_tenant() -> Iterator[Path]:
    home = settings.VAK_HOME
    tenants = {one.hex for one in TenantKey.objects.values_list("id", flat=True)}
    named = {Path(settings.ROOT_KEY_FILE), Path(settings.DATABASES["keys"]["NAME"])}
    for folder, known in (
        (home.objects, {*tenants, "lost+found"}),
        (home.path, _IN_HOME),
        (home.keys, _IN_KEYS),
    ):
        yield from (one for one in folder.glob("*") if one.name not in known and one not in named)


def _aside(tenant_id: UUID, incident_id: UUID) -> Path:
    return Path(settings.VAK_HOME.quarantine, tenant_id.hex, incident_id.hex)


def _path(incident: Incident) -> bytes:
    return open_value(incident.tenant_id, incident.id, "path", incident.sealed_path or b"", bytes)
