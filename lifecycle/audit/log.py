"""Writing, reading and verifying each tenant's chain of audit records."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from hashlib import sha256
from typing import NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from lifecycle import clock, jsontext, sql
from lifecycle.access.actor import Actor, Permission
from lifecycle.audit.events import Cause, Event
from lifecycle.audit.models import AuditAnchor, AuditRecord

HASHED_FIELDS = {
    "tenant_id": "uuid",
    "n": "int8",
    "at": "timestamptz",
    "role": "text",
    "actor_id": "uuid",
    "via": "text",
    "run_id": "uuid",
    "span_id": "text",
    "event": "text",
    "subject_kind": "text",
    "subject_id": "uuid",
    "from_state": "text",
    "to_state": "text",
    "cause": "text",
    "cause_id": "uuid",
    "space_id": "uuid",
    "agent_id": "uuid",
    "amount": "int8",
}
_HEAD = "SELECT n, link FROM lifecycle_auditrecord WHERE tenant_id = %s ORDER BY n DESC LIMIT 1"


class Trace(NamedTuple):
    """Who acted, and how. With a fact's cause, space and agent it makes up the trace key."""

    role: str
    actor_id: UUID | None
    via: str
    run_id: UUID | None = None
    span_id: str = ""

    @classmethod
    def of(cls, actor: Actor) -> "Trace":
        return cls(actor.role, actor.id, actor.via)


class Fact(NamedTuple):
    event: Event
    subject_kind: str
    subject_id: UUID
    from_state: str = ""
    to_state: str = ""
    cause: str = Cause.REQUEST
    cause_id: UUID | None = None
    space_id: UUID | None = None
    agent_id: UUID | None = None
    amount: int | None = None


Record = tuple[datetime, Trace, Fact]
# Each is given a tenant's new records, in their transaction and under the chain's lock.
listeners: list[Callable[[UUID, Sequence[Record]], None]] = []


def record(actor: Actor, *facts: Fact) -> None:
    at, trace = clock.now(), Trace.of(actor)
    append(actor.tenant_id, [(at, trace, fact) for fact in facts])


def append(tenant_id: UUID, records: Sequence[Record]) -> None:
    """Extend the chain. Its lock is held until commit, so make this a transaction's last step."""
    if not records:
        return
    with transaction.atomic(savepoint=False):
        sql.lock(sql.Lock.AUDIT, tenant_id)
        n, link = next(iter(sql.run(_HEAD, [tenant_id])), (0, b""))
        rows = []
        for at, trace, fact in records:
            n += 1
            row = (tenant_id, n, at.astimezone(UTC), *trace, *fact)
            link = _link(link, row)
            rows.append((*row, link))
        sql.copy_rows(AuditRecord, HASHED_FIELDS | {"link": "bytea"}, rows)
        for listener in listeners:
            listener(tenant_id, records)


def records(*, actor: Actor) -> QuerySet[AuditRecord]:
    actor.require(Permission.OVERSEE)
    return AuditRecord.objects.filter(tenant_id=actor.tenant_id).order_by("-n")


def first_broken(tenant_id: UUID, last: int | None = None) -> int | None:
    """The number of the first record, of the `last` or all, that was changed or follows a gap."""
    anchor = AuditAnchor.objects.filter(tenant_id=tenant_id).first()
    link = bytes(anchor.link) if anchor else b""
    chain = AuditRecord.objects.filter(tenant_id=tenant_id).order_by("n")
    if last and (before := chain.reverse()[last:].first()):
        link, chain = bytes(before.link), chain.filter(n__gt=before.n)
    for *row, stored in chain.values_list(*HASHED_FIELDS, "link").iterator():
        link = _link(link, row)
        if link != stored:
            return int(row[1])
    return None


def drop_through(last: AuditRecord) -> None:
    """Remove the start of a chain. Its newest record must stay, for the next to follow."""
    AuditAnchor(tenant_id=last.tenant_id, n=last.n, link=last.link).save()
    AuditRecord.objects.filter(tenant_id=last.tenant_id, n__lte=last.n).delete()


def _link(previous: bytes, row: Sequence[object]) -> bytes:
    return sha256(previous + jsontext.encode(row)).digest()
