"""Carrying out an export run. It can be cut off and run again."""

import logging
from collections.abc import Callable
from contextlib import closing
from uuid import UUID

from django.db import transaction
from django.db.models import F

from governance.exports.archive import Archive, Spool
from governance.exports.audit import chosen_records, write_audit
from governance.exports.contents import Contents, contents_of
from governance.exports.conversations import write_conversations
from governance.exports.operations import write_operations
from governance.exports.pages import Pages, element
from governance.exports.pieces import write_pieces
from governance.models import Export, ExportKind
from lifecycle import clock, sql
from lifecycle.access.actor import Actor
from lifecycle.audit import log
from lifecycle.audit.events import Event
from lifecycle.catalog.kinds import Kind, counted_kinds
from lifecycle.catalog.models import Node
from lifecycle.errors import Conflict, Gone, StoreRefused, VakError
from lifecycle.journal.decisions import between_decisions, stay_current
from lifecycle.jsontext import Json
from lifecycle.keystore import signing
from lifecycle.keystore.inclusions import include
from lifecycle.keystore.keys import erased_among, open_keys, refuse_if_erased
from lifecycle.keystore.root import TenantKeys
from lifecycle.objects import files
from lifecycle.objects.streams import SealingWriter
from lifecycle.people.identities import identities_of
from lifecycle.phrases import counted, listed, timestamp
from lifecycle.runs.models import UNSETTLED, Run, RunStatus
from lifecycle.tenants.models import Tenant

VERSION = 1
MAX_ATTEMPTS = 3
_ERASED = "Something in it was erased while it was being made. Export it again."

logger = logging.getLogger(__name__)


def carry_out(export_id: UUID) -> None:
    """Build the bundle, or wait for whoever is building it. The run then says how it ended."""
    with sql.locked(sql.Lock.RUN, export_id):
        run = Run.objects.filter(pk=export_id, status__in=UNSETTLED)
        if not run.update(
            status=RunStatus.RUNNING, started_at=clock.now(), attempts=F("attempts") + 1
        ):
            return
        export = Export.objects.select_related("run").get(pk=export_id)
        try:
            stay_current(export.tenant_id)
            if export.run.attempts > MAX_ATTEMPTS:
                raise Conflict(f"It was cut off {MAX_ATTEMPTS} times.")
            _build(export)
        except StoreRefused:
            raise
        except Exception as error:
            _fail(export, error)


def _build(export: Export) -> None:
    tenant, run = TenantKeys(export.tenant_id), Run.objects.filter(pk=export.pk)
    with between_decisions(export.tenant_id):
        # No batch of an erasure can come between listing the contents and recording them.
        refuse_if_erased([export.pk])
        (key,) = open_keys(tenant, [export.pk])[export.pk]
        contents = None if export.kind == ExportKind.AUDIT else contents_of(export)
        if contents:
            include(export.tenant_id, export.pk, contents.every_id())
    with files.drafting(export.tenant_id, export.pk) as draft:
        file = SealingWriter(draft, key)
        with closing(Archive(file)) as archive:
            manifest = _fill(archive, export, tenant, contents, lambda n: run.update(done=n))
            archive.sign(manifest)
        file.finish()
        draft.keep()
    signed = signing.signed("receipt", manifest | {"bundle": archive.whole.measured()})
    with transaction.atomic():
        if not Node.objects.filter(pk=export.pk).stored().update(size=archive.whole.size):
            raise Conflict(_ERASED)
        Export.objects.filter(pk=export.pk).update(counts=manifest["counts"], signed=signed)
        run.update(status=RunStatus.COMPLETED, finished_at=clock.now(), done=F("total"))
        _record(export, Event.EXPORT_COMPLETED, RunStatus.COMPLETED)


def _fill(
    archive: Archive,
    export: Export,
    tenant: TenantKeys,
    contents: Contents | None,
    on_progress: Callable[[int], object],
) -> Json:
    """Write every file but the manifest, and give that."""
    run, name = export.run, Tenant.objects.get(pk=export.tenant_id).name
    records = chosen_records(export, run.created_at)
    Run.objects.filter(pk=run.pk).update(
        total=len(contents.node_ids) if contents else records.count()
    )
    with closing(Spool()) as spool:
        pages = Pages(spool)
        if contents:
            counts = _write_contents(archive, pages, tenant, contents, on_progress)
        else:
            counts = write_audit(archive, pages, export, records, on_progress)
        title = f"{'Data' if contents else 'Audit'} export from {name}"
        pages.add_to(archive, title, _introduction(tenant, contents, counts))
    manifest: Json = {
        "type": "export",
        "version": VERSION,
        "id": str(export.pk),
        "tenant": {"id": str(export.tenant_id), "name": name},
        "kind": export.kind,
        "scope": export.scope_text,
        "requested": signing.act(
            run.created_at, run.requested_by, run.requested_role, run.requested_via
        ),
        "made_at": timestamp(clock.now()),
        "counts": counts,
        "public_key_sha256": signing.public_key_digest(),
    }
    if contents:
        return manifest | {"includes_hidden": contents.hidden_too}
    chosen = {"since": timestamp(export.since), "until": timestamp(export.until)}
    return manifest | chosen | {"record_kinds": export.record_kinds}


def _write_contents(
    archive: Archive,
    pages: Pages,
    tenant: TenantKeys,
    contents: Contents,
    on_progress: Callable[[int], object],
) -> dict[str, int]:
    unreadable: list[str] = []
    counts = write_conversations(archive, pages, tenant, contents, on_progress, unreadable)
    counts |= write_pieces(archive, pages, tenant, contents, unreadable)
    write_operations(archive, contents)
    if unreadable:
        archive.add("unreadable.txt", (f"{one}\n".encode() for one in unreadable))
        counts["unreadable"] = len(unreadable)
    return counts


def _introduction(tenant: TenantKeys, contents: Contents | None, counts: dict[str, int]) -> str:
    lines = [f"Made on {clock.now():%Y-%m-%d at %H:%M} UTC. It has {in_words(counts)}."]
    if contents and contents.only_their_turns:
        names = ", ".join(identities_of(tenant, [*contents.person_ids]).values())
        lines.append(f"This is what is kept about {names}. Other people's turns are left out.")
    if contents and contents.hidden_too:
        lines.append("It includes what is in the trash, deleted messages and earlier metadata.")
    lines.append("The other files have the same data for programs. manifest.json signs them all.")
    return "".join(element("p", line) for line in lines)


def in_words(counts: dict[str, int]) -> str:
    """For example "2 conversations with 31 messages"."""
    if "audit_records" in counts:
        records = counted(counts["audit_records"], "audit record")
        return f"{records} and {counted(counts['receipts'], 'erasure receipt')}"
    conversations = counted(counts.get("conversations", 0), "conversation")
    said = f"{conversations} with {counted(counts.get('messages', 0), 'message')}"
    if others := listed(counted_kinds(counts)):
        said = f"{said}, plus {others}" if counts.get("conversations") else others
    if damaged := counts.get("unreadable"):
        said += f", lacking all or part of {counted(damaged, 'damaged item')} "
        said += "listed in unreadable.txt"
    return said


def _fail(export: Export, error: Exception) -> None:
    if isinstance(error, VakError):
        why = _ERASED if isinstance(error, Gone) or erased_among([export.pk]) else str(error)
    else:  # Anyone else's message might quote content.
        logger.error("Export %s failed", export.pk, exc_info=error)
        why = (isinstance(error, OSError) and error.strerror) or type(error).__name__
    with transaction.atomic():
        run = Run.objects.filter(pk=export.pk)
        if run.update(status=RunStatus.FAILED, error=why, finished_at=clock.now()):
            _record(export, Event.EXPORT_FAILED, RunStatus.FAILED)


def _record(export: Export, event: Event, status: RunStatus) -> None:
    trace = log.Trace.of(Actor.system(export.tenant_id))._replace(run_id=export.pk)
    fact = log.Fact(event, Kind.EXPORT, export.pk, RunStatus.RUNNING, status, cause_id=export.pk)
    log.append(export.tenant_id, [(clock.now(), trace, fact)])
