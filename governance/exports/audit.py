"""Writing audit records and erasure receipts into a bundle."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet

from governance.exports.archive import Archive, Spool, csv_line
from governance.exports.pages import Pages, element
from governance.models import Export
from lifecycle.access.actor import Role
from lifecycle.access.models import Membership
from lifecycle.audit.events import Event
from lifecycle.audit.log import HASHED_FIELDS
from lifecycle.audit.models import AuditRecord
from lifecycle.catalog.scopes import ScopeKind
from lifecycle.jsontext import encode

# An event's kind is the part of its name before the dot.
RECORD_KINDS = sorted({event.partition(".")[0] for event in Event.values})
_WITH_A_RECEIPT = (Event.RECEIPT_ISSUED, Event.ERASED, Event.TURNS_ERASED, Event.PERSON_ERASED)
_ROWS_ON_A_PAGE = 2000
_SHOWN = ("Number", "Time (UTC)", "What", "Subject", "Change", "By", "Through")

# Each gives the id and signed receipt of those erasures that have one. The erasure app adds it.
receipt_sources: list[Callable[[set[UUID]], Iterable[tuple[UUID, str]]]] = []


def chosen_records(export: Export, before: datetime) -> QuerySet[AuditRecord]:
    records = AuditRecord.objects.filter(tenant_id=export.tenant_id, at__lte=before)
    records = records.filter(at__gte=export.since) if export.since else records
    records = records.filter(at__lt=export.until) if export.until else records
    kinds = [Q(event__startswith=f"{kind}.") for kind in export.record_kinds]
    scope, about = export.scope, Q()
    if scope and scope.kind is not ScopeKind.TENANT:
        about = Q(subject_id__among=scope.ids())
        if scope.kind in (ScopeKind.SPACE, ScopeKind.AGENT):
            about |= Q(**{f"{scope.kind}_id": scope.id})
    return records.filter(Q(*kinds, _connector=Q.OR), about).order_by("n")


def write_audit(
    archive: Archive,
    pages: Pages,
    export: Export,
    records: QuerySet[AuditRecord],
    on_progress: Callable[[int], object],
) -> dict[str, int]:
    """Staff are named by email. Members are data subjects, so only their ids appear."""
    staff = Membership.objects.filter(tenant_id=export.tenant_id).exclude(role=Role.MEMBER)
    emails = dict(staff.values_list("login_id", "login__email"))
    number, causes = 0, set()
    with closing(Spool()) as table:
        table.write("\ufeff".encode() + csv_line([*HASHED_FIELDS, "link", "actor"]))
        with archive.file("audit.jsonl") as lines:
            for page in _paged(records):
                on_progress(number)
                if number:
                    pages.turn()
                pages.write("<table><tr>" + "".join(element("th", name) for name in _SHOWN))
                for record in page:
                    actor = emails.get(record.actor_id) if record.actor_id else None
                    fields = {name: getattr(record, name) for name in HASHED_FIELDS}
                    fields |= {"link": bytes(record.link).hex(), "actor": actor}
                    lines.write(encode(fields) + b"\n")
                    table.write(csv_line(fields.values()))
                    pages.write(_row(record, actor))
                    if record.cause_id and record.event in _WITH_A_RECEIPT:
                        causes.add(record.cause_id)
                pages.write("</table>")
                number += len(page)
        archive.add("audit.csv", table.take(table.size))
    receipts = 0
    for source in receipt_sources:
        for request_id, signed in source(causes):
            archive.add(f"receipts/{request_id}.json", [signed.encode()])
            receipts += 1
    return {"audit_records": number, "receipts": receipts}


def _paged(records: QuerySet[AuditRecord]) -> Iterator[list[AuditRecord]]:
    after = 0
    while page := list(records.filter(n__gt=after)[:_ROWS_ON_A_PAGE]):
        yield page
        after = page[-1].n


def _row(record: AuditRecord, actor: str | None) -> str:
    cells = (
        record.n,
        f"{record.at:%Y-%m-%d %H:%M:%S}",
        record.label,
        f"{record.subject_kind} {record.subject_id}",
        " to ".join(filter(None, (record.from_state, record.to_state))),
        actor or record.role,
        record.via,
    )
    return "<tr>" + "".join(element("td", cell) for cell in cells)
