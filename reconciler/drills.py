"""The restore drill: the backup and its destination's key store, as a disaster would find them."""

from collections import Counter
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q

from erasure.backups import keycopies, objects, restoring
from erasure.backups.creating import alone, get_backup
from erasure.backups.sites import Site
from erasure.models import EVIDENCE_SCOPE, Receipt, Recheck
from erasure.remains import Remains, remains_of
from lifecycle import clock
from lifecycle.access.actor import Actor, Permission
from lifecycle.access.install import record_for_all, require_for_install
from lifecycle.audit.events import Event
from lifecycle.catalog.models import Node, Piece
from lifecycle.connections import using
from lifecycle.conversations.models import Details, Segment
from lifecycle.errors import Damaged, Gone
from lifecycle.ids import new_id
from lifecycle.journal.decisions import catch_up
from lifecycle.jsontext import Json
from lifecycle.keystore import signing
from lifecycle.keystore.keys import open_keys
from lifecycle.keystore.models import Backup
from lifecycle.keystore.root import TenantKeys
from lifecycle.objects import files
from lifecycle.people.models import Person
from lifecycle.phrases import counted, timestamp
from lifecycle.stores.s3 import Absent
from lifecycle.tenants.directory import live_tenants
from lifecycle.tenants.models import Tenant
from reconciler.integrity import MOST_FINDINGS, node_faults

VERSION = 1
_AT_ONCE = 500


class Erased(NamedTuple):
    """What a backup has of one erasure."""

    items: int = 0
    encrypted_records: int = 0
    readable_records: int = 0


class Drill(NamedTuple):
    backup: Backup
    erasures: int
    erased: Erased
    live_items: int
    findings: list[str]
    # How many receipts it was added to.
    certified: int

    @property
    def passed(self) -> bool:
        return not self.findings

    @property
    def summary(self) -> str:
        records = counted(self.erased.encrypted_records, "encrypted record")
        return (
            f"Read {counted(self.live_items, 'live item')}. Of {records} from "
            f"{counted(self.erasures, 'erasure')}, {self.erased.readable_records:,} opened. "
            f"The signed result was added to {counted(self.certified, 'receipt')}."
        )


def run_drill(backup_id: UUID | None, *, actor: Actor) -> Drill:
    """It changes neither the live data nor the key store that it opens."""
    require_for_install(actor, Permission.OPERATE)
    with alone():
        backup = get_backup(backup_id, actor=actor)
        receipts = Receipt.objects.exclude(request__scope_kind=EVIDENCE_SCOPE)
        receipts = receipts.filter(issued_at__lte=clock.now()).select_related("request")
        try:
            erased, figures, findings = _examine(backup, list(receipts))
        except (Damaged, Absent) as error:
            erased, figures, findings = {}, {}, [str(error)]
        certified = sum(
            _certify(one, backup, found, figures.get(one.tenant_id, Counter()), actor)
            for one, found in erased.items()
        )
        backup.drilled_at, backup.drill_passed = clock.now(), not findings
        backup.save(update_fields=["drilled_at", "drill_passed"])
    record_for_all(
        actor, Event.BACKUP_DRILLED, "backup", backup.id, "failed" if findings else "passed"
    )
    total = Erased(*map(sum, zip(Erased(), *erased.values(), strict=True)))
    live = sum(one["nodes"] for one in figures.values())
    return Drill(backup, len(erased), total, live, findings[:MOST_FINDINGS], certified)


def _examine(
    backup: Backup, receipts: list[Receipt]
) -> tuple[dict[Receipt, Erased], dict[UUID, Counter[str]], list[str]]:
    site, manifest = restoring.backup_at(Site(backup.destination.url), backup.id)
    erased, figures, findings = {}, {}, []
    with keycopies.fetched(site) as keys, restoring.loaded(site, manifest) as database:
        list(keys.rows("PRAGMA query_only = ON"))
        # Before any decision is applied again, as someone who had taken the backup would look.
        for receipt in receipts:
            remains = remains_of(receipt.request)
            with using(keys.connection), using(database):
                erased[receipt] = found = _try_to_read(remains)
            if found.readable_records:
                findings.append(
                    f"Records of erasure {receipt.pk} that still open: {found.readable_records:,}."
                )
        token = files.elsewhere.set(objects.source_at(site))
        try:
            with using(keys.connection), using(database):
                for tenant_id in Tenant.objects.values_list("id", flat=True):
                    catch_up(tenant_id)
                for tenant_id in live_tenants().values_list("id", flat=True):
                    own = figures[tenant_id] = Counter[str]()
                    findings += (faults := list(node_faults(tenant_id, own)))
                    own["faults"] = len(faults)
        finally:
            files.elsewhere.reset(token)
    return erased, figures, findings


def _try_to_read(remains: Remains) -> Erased:
    """Ask the key store for the key of each encrypted record that the backup has of it."""
    tenant_id = remains.tenant_id
    if remains.whole_tenant:
        node_ids = list(
            Node.objects.filter(tenant_id=tenant_id).stored().values_list("id", flat=True)
        )
    else:
        node_ids = [*remains.content_ids, *set(remains.parts.values())]
    shared, records = (
        set(remains.parts.values()) - set(remains.content_ids),
        Counter[tuple[UUID, UUID | None]](),
    )
    for model, is_empty in (
        (Segment, Q(body=None, pack_id=None)),
        (Details, Q(body=b"")),
        (Piece, Q(body=b"")),
    ):
        rows = model.objects.filter(node_id__among=node_ids).exclude(is_empty)
        for node_id, key_id in rows.values_list("node_id", "key_id").iterator():
            if node_id not in shared or key_id in remains.parts:
                records[node_id, key_id] += 1
    people = Person.objects.filter(id__among=remains.closed_ids).exclude(profile=b"")
    records.update((one, None) for one in people.values_list("id", flat=True))
    subject_ids, opening = sorted({one for one, _ in records}), set[tuple[UUID, UUID | None]]()
    with suppress(Gone):
        for at in range(0, len(subject_ids), _AT_ONCE):
            for subject_id, ring in open_keys(
                TenantKeys(tenant_id), subject_ids[at : at + _AT_ONCE]
            ).items():
                opening.update((subject_id, one) for one in (None, *(key.id for key in ring)))
    return Erased(len(subject_ids), records.total(), sum(records[one] for one in opening))


def _certify(
    receipt: Receipt, backup: Backup, found: Erased, live: Counter[str], actor: Actor
) -> bool:
    """A backup that has nothing of an erasure adds to its receipt only the first time."""
    if not found.encrypted_records and receipt.request.rechecks.filter(is_drill=True).exists():
        return False
    now, own_id = clock.now(), new_id()
    passed = not (found.readable_records or live["faults"])
    by = actor.id if actor.tenant_id == receipt.tenant_id else None
    result: Json = {
        "type": "restore_drill",
        "version": VERSION,
        "id": str(own_id),
        "erasure": str(receipt.pk),
        "receipt_sha256": sha256(receipt.signed.encode()).hexdigest(),
        "requested": signing.act(now, by, actor.role, actor.via),
        "passed": passed,
        "backup": {"id": str(backup.id), "created_at": timestamp(backup.created_at)},
        "erased": found._asdict(),
        "live": {"items": live["nodes"], "unreadable": live["faults"]},
        "public_key_sha256": signing.public_key_digest(),
    }
    Recheck.objects.create(
        id=own_id,
        request_id=receipt.pk,
        tenant_id=receipt.tenant_id,
        is_drill=True,
        passed=passed,
        signed=signing.signed("receipt", result),
        checked_at=now,
    )
    return True
