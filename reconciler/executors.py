"""How each kind of action is carried out. Every one checks again what its plan assumed."""

from collections.abc import Callable
from typing import NamedTuple
from uuid import UUID

from django.db import transaction

from erasure import expiry, saga
from erasure.evidence import aged, expire_evidence
from erasure.models import ErasureRequest
from erasure.remains import remains_of
from erasure.verification import NotVerified, purge_again
from governance.models import NoticeKind
from governance.notices import notify
from governance.quotas import evict
from governance.retention.archiving import archive_due
from governance.retention.keyless import expire_keyless
from governance.retention.records import expire_records
from governance.retention.telemetry import trim
from governance.storage import take_snapshot
from governance.webhooks.deliveries import deliver_due
from governance.workdirs import order_removal
from lifecycle import pacing
from lifecycle.access.actor import Actor
from lifecycle.audit import log
from lifecycle.audit.events import Cause, Event
from lifecycle.channels.deliveries import dead_letter
from lifecycle.checkpoints.captures import prune_idle
from lifecycle.conversations.sealing import seal
from lifecycle.conversations.tiering import tier
from lifecycle.evidence.relay import relay, relist
from lifecycle.keystore import index_keys, rotation
from lifecycle.keystore.root import TenantKeys
from lifecycle.ledgers.segments import seal_oldest
from lifecycle.objects.blobs import GRACE
from lifecycle.objects.files import stale_files, stale_uploads
from lifecycle.search.index import index_nodes
from lifecycle.stores.clickhouse import CLICKHOUSE
from lifecycle.stores.s3 import S3
from reconciler.actions import PER_TICK, ActionKind, Observation
from reconciler.incidents import record_signs
from reconciler.models import LastLook
from reconciler.rules.ephemera import expired_rows
from reconciler.rules.indexing import spent_generations
from reconciler.rules.reminders import due_reminders


class Work(NamedTuple):
    seen: Observation
    subject_ids: list[UUID]
    # Whether the tick has any budget left: of time, bytes and files.
    has_time: Callable[[], bool]

    @property
    def tenant_id(self) -> UUID:
        return self.seen.tenant.id


class Executor(NamedTuple):
    # Gives the bytes that it reclaimed, if any.
    run: Callable[[Work], int | None]
    at_once: int = 1


def _scrub(work: Work) -> None:
    for rows in expired_rows(work.seen):
        rows.delete()


def _collect(work: Work) -> None:
    for path in stale_files(work.tenant_id, work.seen.now - GRACE):
        path.unlink(missing_ok=True)
        pacing.spend(files=1)
        if not work.has_time():
            return


def _seal_ledgers(work: Work) -> None:
    while seal_oldest(work.tenant_id, work.seen.now) and work.has_time():
        pass


def _survey(work: Work) -> None:
    for upload in stale_uploads(work.tenant_id, work.seen.now - GRACE) if S3.pin else ():
        S3.abort(upload)
    if CLICKHOUSE.pin:
        relist(aged(work.tenant_id, work.seen.now))
    LastLook(tenant_id=work.tenant_id, kind=ActionKind.SURVEY, at=work.seen.now).save()


def _advance(work: Work) -> int:
    (request_id,) = work.subject_ids
    saga.advance(work.tenant_id, request_id, has_time=work.has_time)
    request = ErasureRequest.objects.get(pk=request_id)
    return int(request.erased.get("bytes", 0)) if request.finished_at else 0


def _purge(work: Work) -> None:
    request = ErasureRequest.objects.get(pk=work.subject_ids[0])
    purge_again(request, remains_of(request), work.has_time)


def _expire_evidence(work: Work) -> None:
    request_id = expire_evidence(work.tenant_id)
    LastLook(tenant_id=work.tenant_id, kind=ActionKind.EXPIRE_EVIDENCE, at=work.seen.now).save()
    if request_id:
        saga.advance(work.tenant_id, request_id, has_time=work.has_time)


def _notify(work: Work) -> None:
    for reminder in due_reminders(work.seen):
        with transaction.atomic():
            notify(work.tenant_id, reminder, work.seen.now)
            if reminder.kind is NoticeKind.UNBLOCKED:
                ErasureRequest.objects.filter(pk=reminder.subject_id).update(unblocked=True)


def _destroy_index_keys(work: Work) -> None:
    for generation in spent_generations(work.seen, index_keys.deadlines(work.tenant_id)):
        if not index_keys.destroy_generation(work.tenant_id, generation):
            raise NotVerified("A reader has the key store's log open.")
        fact = log.Fact(Event.INDEX_KEY_DESTROYED, "tenant", work.tenant_id, cause=Cause.POLICY)
        log.record(Actor.system(work.tenant_id), fact)


EXECUTORS = {
    ActionKind.SCRUB: Executor(_scrub),
    ActionKind.REMOVE_WORKDIR: Executor(lambda w: order_removal(w.tenant_id, w.subject_ids), 50),
    ActionKind.DEAD_LETTER: Executor(lambda w: dead_letter(w.tenant_id, w.subject_ids), 50),
    ActionKind.INCIDENT: Executor(lambda w: record_signs(w.tenant_id, w.seen.now)),
    ActionKind.SEAL_LEDGER: Executor(_seal_ledgers),
    ActionKind.BLOCK: Executor(_advance),
    ActionKind.ERASE: Executor(_advance),
    ActionKind.EXPIRE: Executor(lambda w: expiry.expire(w.tenant_id, w.subject_ids), PER_TICK),
    ActionKind.EXPIRE_PIECES: Executor(
        lambda w: expiry.expire_pieces(w.tenant_id, w.subject_ids), PER_TICK
    ),
    ActionKind.PRUNE: Executor(lambda w: prune_idle(w.tenant_id, w.subject_ids), PER_TICK),
    ActionKind.COLLECT: Executor(_collect),
    ActionKind.ARCHIVE: Executor(lambda w: archive_due(w.tenant_id, w.subject_ids), PER_TICK),
    ActionKind.PURGE: Executor(_purge),
    ActionKind.EXPIRE_KEYLESS: Executor(
        lambda w: expire_keyless(w.tenant_id, w.subject_ids), PER_TICK
    ),
    ActionKind.EXPIRE_RECORDS: Executor(lambda w: expire_records(w.seen.tenant, w.seen.now)),
    ActionKind.TRIM: Executor(lambda w: trim(w.seen.tenant, w.seen.now)),
    ActionKind.SURVEY: Executor(_survey),
    ActionKind.EXPIRE_EVIDENCE: Executor(_expire_evidence),
    ActionKind.DELIVER: Executor(lambda w: deliver_due(w.subject_ids[0], w.has_time)),
    ActionKind.RELAY: Executor(lambda w: relay(w.tenant_id, w.has_time)),
    ActionKind.ROTATE: Executor(lambda w: rotation.go_on(w.tenant_id, w.has_time)),
    ActionKind.TIER: Executor(lambda w: tier(w.subject_ids[0])),
    ActionKind.NOTIFY: Executor(_notify, PER_TICK),
    ActionKind.EVICT: Executor(lambda w: evict(w.tenant_id)),
    ActionKind.MEASURE: Executor(lambda w: take_snapshot(w.tenant_id, w.seen.now)),
    ActionKind.SEAL: Executor(lambda w: seal(TenantKeys(w.tenant_id), w.subject_ids[0])),
    ActionKind.NEW_INDEX_KEY: Executor(
        lambda w: index_keys.add_generation(TenantKeys(w.tenant_id))
    ),
    ActionKind.INDEX: Executor(lambda w: index_nodes(TenantKeys(w.tenant_id), w.subject_ids), 250),
    ActionKind.DESTROY_INDEX_KEY: Executor(_destroy_index_keys),
}
