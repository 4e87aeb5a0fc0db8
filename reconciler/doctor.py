"""Checking each store and the worker, saying how to mend them, and mending what is safe."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from django.conf import settings
from django.db import models

from erasure.backups.destinations import in_use
from erasure.backups.leases import read_lease
from erasure.backups.sites import Site
from erasure.models import RUNNABLE, ErasureRequest
from governance.models import TEST_EVENT, DeliveryStatus, Webhook, WebhookDelivery
from lifecycle import sql
from lifecycle.access.actor import Actor, Permission
from lifecycle.access.install import can_for_install
from lifecycle.errors import StoreUnavailable, VakError
from lifecycle.evidence import projection, relay
from lifecycle.evidence.models import EvidenceEvent
from lifecycle.ids import new_id
from lifecycle.journal.decisions import journal_head
from lifecycle.journal.pinning import check_pins
from lifecycle.objects.drafts import BucketDraft
from lifecycle.phrases import counted
from lifecycle.stores.clickhouse import CLICKHOUSE, VIEWS, create_views
from lifecycle.stores.optional import OptionalStore
from lifecycle.stores.redis import REDIS
from lifecycle.stores.s3 import S3
from lifecycle.tenants.models import Tenant
from reconciler.actions import MECHANICAL, Action
from reconciler.health import is_late
from reconciler.models import LastTick, Setback
from reconciler.plan import pending_plan
from reconciler.protection import protection
from reconciler.tick import tick

OPTIONAL = {store.name: store for store in (REDIS, CLICKHOUSE, S3)}
_LOW_DISK = 1024**3
_STUCK_SECONDS = 60


class State(models.TextChoices):
    OK = "ok", "Working"
    WARNING = "warning", "Needs attention"
    FAILED = "failed", "Failing"
    OFF = "off", "Not deployed"


class Finding(NamedTuple):
    state: State
    detail: str
    mend: str = ""


class Check(NamedTuple):
    name: str
    title: str
    state: State
    detail: str
    mend: str


class Diagnosis(NamedTuple):
    checks: list[Check]
    # The same as a dry run's.
    plan: list[Action]
    repaired: Counter[str]


def diagnose(*, repairing: bool = False, actor: Actor) -> Diagnosis:
    """Ask each store now. It names no address, since a tenant's users may read it."""
    actor.require(Permission.OVERSEE)
    repaired = _repair(actor) if repairing else Counter()
    return Diagnosis(_examine(actor), pending_plan(actor=actor), repaired)


def _examine(actor: Actor) -> list[Check]:
    tenant = Tenant.objects.get(pk=actor.tenant_id)
    return [
        Check("postgres", "Database", *_database()),
        Check("keystore", "Key store", *_key_store(tenant)),
        Check("objects", "Files", *_folder()),
        _optional(REDIS, _redis),
        _optional(CLICKHOUSE, lambda: _clickhouse(tenant)),
        _optional(S3, _s3),
        Check("webhooks", "Webhooks", *_webhooks(tenant)),
        Check("backups", "Backups", *_backups(actor)),
        Check("reconciler", "Reconciler", *_reconciler(tenant)),
    ]


def _repair(actor: Actor) -> Counter[str]:
    """Put back ClickHouse's views and events, run the mechanical actions, and say what was done."""
    actor.require(Permission.OPERATE)
    done: Counter[str] = Counter()
    with suppress(StoreUnavailable):
        if CLICKHOUSE.pin:
            done += _mend_clickhouse(actor)
    Setback.objects.filter(tenant_id=actor.tenant_id, kind__in=MECHANICAL).delete()
    while True:
        outcome = tick(actor.tenant_id, only=MECHANICAL)
        done += outcome.done + Counter(failed=outcome.errors)
        left = (a for a in outcome.plan if a.kind in MECHANICAL and not (a.guard or a.recurs))
        if outcome.errors or not any(left):
            return done


def _mend_clickhouse(actor: Actor) -> Counter[str]:
    CLICKHOUSE.confirm()
    with CLICKHOUSE.session() as query:
        absent = VIEWS.keys() - {row[0] for row in query("SHOW TABLES")}
        create_views(query)
    is_short = _lacking(Tenant.objects.get(pk=actor.tenant_id)) > 0
    return Counter(create_view=len(absent), replay=is_short and relay.replay(actor=actor))


def _database() -> Finding:
    statement = "SELECT current_setting(%s)"
    version, fsync, commit = (
        sql.run(statement, [name])[0][0]
        for name in ("server_version", "fsync", "synchronous_commit")
    )
    if "off" in (fsync, commit):
        mend = "Turn fsync and synchronous_commit on."
        return Finding(State.WARNING, "A crash can lose writes that were acknowledged.", mend)
    return Finding(State.OK, f"PostgreSQL {version.split()[0]} answers, and commits durably.")


def _key_store(tenant: Tenant) -> Finding:
    check_pins()
    decisions = counted(journal_head(tenant.id), "decision")
    return Finding(State.OK, f"It belongs to this database, opens, and has {decisions}.")


def _folder() -> Finding:
    folder = settings.VAK_HOME.objects
    try:
        tempfile.TemporaryFile(dir=folder).close()
        free = shutil.disk_usage(folder).free
    except OSError as error:
        mend = "Let Vak's user write to the objects folder in VAK_HOME."
        return Finding(State.FAILED, f"The folder can't be written to: {error.strerror}.", mend)
    if free < _LOW_DISK:
        return Finding(
            State.WARNING, f"Only {free >> 20:,} MiB are free.", "Make room on that disk."
        )
    return Finding(State.OK, f"The folder can be written to, with {free >> 30:,} GiB free.")


def _optional(store: OptionalStore, probe: Callable[[], Finding]) -> Check:
    if not store.is_deployed:
        return Check(store.name, store.title, State.OFF, f"{store.setting} is not set.", "")
    try:
        store.check()
        found = probe()
    except StoreUnavailable as error:
        found = Finding(State.FAILED, f"{error} No erasure completes meanwhile.", error.mend)
    return Check(store.name, store.title, *found)


def _redis() -> Finding:
    with REDIS.session() as client:
        client.eval("return redis.call('SET', KEYS[1], '', 'PX', 1)", 1, "vak:probe")
    return Finding(State.OK, "It answers, and takes writes and scripts.")


def _clickhouse(tenant: Tenant) -> Finding:
    if CLICKHOUSE.pin is None:
        return Finding(State.OK, "It answers. The first relay creates its tables.")
    with CLICKHOUSE.session() as query:
        for table in ("vak_fence", *VIEWS):
            query(f"SELECT 1 FROM {table} LIMIT 1")
        age, ((version,),) = projection.unfinished(query), query("SELECT version()")
    if age is not None and age > _STUCK_SECONDS:
        return Finding(
            State.FAILED,
            f"A mutation has been unfinished for {age:,} s, and erasures wait for it.",
            "See system.mutations and ClickHouse's log. Free disk space, or SYSTEM START MERGES.",
        )
    if (lacking := _lacking(tenant)) > 0:
        said = f"It lacks {counted(lacking, 'event')} that it was sent."
        return Finding(State.WARNING, said, "`vak doctor --repair` replays them.")
    waiting = counted(relay.waiting(tenant.id).count(), "event")
    return Finding(State.OK, f"ClickHouse {version} has every table and view. {waiting} to relay.")


def _lacking(tenant: Tenant) -> int:
    sent = EvidenceEvent.objects.filter(tenant=tenant, relayed=True).count()
    with CLICKHOUSE.session() as query:
        return sent - projection.count(query, projection.Chosen(tenant.id))


def _s3() -> Finding:
    """Delete nothing and lock nothing: an upload that is never completed leaves no version."""
    draft = BucketDraft(f"probe/{new_id().hex}")
    draft.write(b"probe")
    draft.flush()
    next(S3.versions("probe/"))
    for upload in S3.uploads("probe/"):
        S3.abort(upload)
    with suppress(StoreUnavailable):  # Most buckets have no lock, and answer with an error.
        if S3.call("get_object_lock_configuration")["ObjectLockConfiguration"].get("Rule"):
            return Finding(
                State.WARNING,
                "The bucket locks new objects, so their erasure fails until each lock ends.",
                "Remove its default retention, and use Vak's holds instead.",
            )
    return Finding(State.OK, "It takes uploads, and lists versions and unfinished uploads.")


def _webhooks(tenant: Tenant) -> Finding:
    own = WebhookDelivery.objects.filter(tenant=tenant, attempts__gt=0).exclude(event=TEST_EVENT)
    untaken = own.exclude(status=DeliveryStatus.DELIVERED)
    if last := untaken.order_by("tried_at").last():
        return Finding(
            State.WARNING,
            f"{counted(untaken.count(), 'message')} not taken. The last try: {last.outcome}",
            f"Mend the receiver, and run `vak webhooks retry {last.webhook_id}`.",
        )
    if number := Webhook.objects.filter(tenant=tenant).count():
        return Finding(State.OK, f"{counted(number, 'webhook')}, with no message refused.")
    return Finding(State.OFF, "There is none.")


def _backups(actor: Actor) -> Finding:
    found = protection(actor=actor)
    for destination in in_use():
        try:
            read_lease(Site(destination.url))
        except VakError as error:
            said = f"{destination.get_kind_display()} {destination.id.hex[-8:]} can't be used."
            if can_for_install(actor, Permission.OVERSEE):
                said += f" {error}"
            mend = "Put it back. If it is gone for good, an owner can retire it."
            return Finding(State.FAILED, f"{said} No erasure completes meanwhile.", mend)
    if found.warnings:
        return Finding(State.WARNING, " ".join(found.warnings))
    return Finding(State.OK, f"The last is from {found.last_backup_at:%Y-%m-%d %H:%M} UTC.")


def _reconciler(tenant: Tenant) -> Finding:
    setbacks = Setback.objects.filter(tenant=tenant).order_by("failed_at")
    last = LastTick.objects.filter(tenant=tenant).first()
    running = ErasureRequest.objects.filter(tenant_id=tenant.id, status__in=RUNNABLE)
    if newest := setbacks.last():
        said = (
            f"{counted(setbacks.count(), 'action')} failed. The last, {newest.kind}: {newest.error}"
        )
        return Finding(State.FAILED, said, "Mend the cause, and run `vak data retry`.")
    if tenant.reconciler_paused:
        return Finding(
            State.WARNING, "It is paused, so nothing is erased.", "Run `vak data resume`."
        )
    if tenant.expiry_paused_at:
        said = "The database was restored, so expiry is paused."
        return Finding(State.WARNING, said, "Check the data, and run `vak data resume-expiry`.")
    if is_late(tenant, last) or any(one.is_overdue for one in running):
        said = "It has missed a tick or left an erasure overdue, so no worker seems to run."
        return Finding(State.WARNING, said, "Run `vak serve`, or `vak data gc` for one pass.")
    when = f"Its last tick was at {last.at:%Y-%m-%d %H:%M} UTC." if last else "It has yet to tick."
    return Finding(State.OK, when)
