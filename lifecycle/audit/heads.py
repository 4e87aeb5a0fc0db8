"""Keeping a recent audit record outside the database, since a chain can't show that it was cut."""

from uuid import UUID

from lifecycle.audit.models import AuditAnchor, AuditRecord
from lifecycle.keystore.models import AuditHead


def newest(tenant_id: UUID) -> AuditHead | None:
    """Read it before the tick is counted, so that a restore from before it is always noticed."""
    records = AuditRecord.objects.filter(tenant_id=tenant_id).order_by("-n")
    found = records.values_list("n", "link").first()
    return AuditHead(tenant_id=tenant_id, n=found[0], link=found[1]) if found else None


def remember(head: AuditHead) -> None:
    """One that the chain has lost stays, as the evidence of that."""
    is_known = AuditHead.objects.filter(pk=head.tenant_id, n__gte=head.n).exists()
    if not is_known and lost(head.tenant_id) is None:
        head.save()


def lost(tenant_id: UUID) -> int | None:
    """The number of the remembered record, if it is missing or is another now."""
    head = AuditHead.objects.filter(pk=tenant_id).first()
    if head is None or AuditAnchor.objects.filter(pk=tenant_id, n__gte=head.n).exists():
        return None
    same = AuditRecord.objects.filter(tenant_id=tenant_id, n=head.n, link=head.link)
    return None if same.exists() else head.n
