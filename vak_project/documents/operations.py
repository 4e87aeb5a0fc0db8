from rest_framework import serializers as s

from governance.models import Notice, NoticeKind
from governance.quotas import scope_of
from lifecycle.tenants.models import Quota
from vak_project.documents.base import AboutASubject, Document
from vak_project.documents.catalog import NodeDocument
from vak_project.documents.directory import TenantDocument
from vak_project.documents.erasures import RequestDocument, SubjectRequestDocument


class ActionDocument(AboutASubject):
    action = s.CharField(source="kind")
    reason = s.CharField()
    guard = s.CharField(allow_null=True)
    until = s.DateTimeField(allow_null=True)


class OutcomeDocument(Document):
    plan = ActionDocument(many=True)
    done = s.DictField(child=s.IntegerField())
    bytes_reclaimed = s.IntegerField()
    failed = s.IntegerField(source="errors")


class UsageDocument(Document):
    data_class = s.CharField()
    kind = s.CharField()
    state = s.CharField()
    nodes = s.IntegerField()
    entries = s.IntegerField()
    bytes = s.IntegerField()


class ShareDocument(Document):
    data_class = s.CharField()
    kind = s.CharField()
    space = s.CharField(allow_null=True)
    agent = s.CharField(allow_null=True)
    nodes = s.IntegerField()
    bytes = s.IntegerField()


class DayDocument(Document):
    day = s.DateField()
    nodes = s.IntegerField()
    bytes = s.IntegerField()


class QuotaDocument(Document):
    scope = s.SerializerMethodField()
    data_class = s.CharField()
    soft = s.IntegerField(allow_null=True)
    hard = s.IntegerField(allow_null=True)
    used = s.IntegerField()
    pressure = s.CharField()

    def get_scope(self, quota: Quota) -> str:
        return str(scope_of(quota))


class CacheDocument(Document):
    entries = s.IntegerField()
    bytes = s.IntegerField()
    most_bytes = s.IntegerField(allow_null=True, help_text="Redis's `maxmemory`, for all tenants.")


class StorageDocument(Document):
    shares = ShareDocument(many=True)
    largest = NodeDocument(many=True)
    growth = DayDocument(many=True)
    search_index_bytes = s.IntegerField()
    cache = CacheDocument(allow_null=True, help_text="Null if Redis is off, or doesn't answer.")
    object_bytes_granted = s.IntegerField()
    object_bytes_stored = s.IntegerField()
    dedupe_ratio = s.FloatField(allow_null=True)


class TelemetryDocument(Document):
    records = s.IntegerField()
    counted_at = s.DateTimeField()
    most_records = s.IntegerField()
    days_kept = s.IntegerField(allow_null=True)


class ChoreDocument(Document):
    id = s.UUIDField()
    kind = s.CharField()
    status = s.CharField()
    done = s.IntegerField()
    total = s.IntegerField()
    outcome = s.CharField()
    created_at = s.DateTimeField()
    finished_at = s.DateTimeField(allow_null=True)


class NoticeDocument(Document):
    id = s.UUIDField()
    kind = s.CharField()
    text = s.SerializerMethodField()
    subject_id = s.UUIDField()
    created_at = s.DateTimeField()
    acked_at = s.DateTimeField(allow_null=True)

    def get_text(self, notice: Notice) -> str:
        return NoticeKind(notice.kind).label


class TickDocument(Document):
    at = s.DateTimeField()
    seconds = s.FloatField()
    actions = s.DictField(child=s.IntegerField())
    bytes_reclaimed = s.IntegerField()
    held = s.IntegerField()
    failed = s.IntegerField(source="errors")


class SetbackDocument(Document):
    action = s.CharField(source="kind")
    subject_id = s.UUIDField()
    attempts = s.IntegerField()
    error = s.CharField()
    retry_at = s.DateTimeField()


class VerificationDocument(Document):
    at = s.DateTimeField()
    nodes = s.IntegerField()
    audit_records = s.IntegerField()
    findings = s.ListField(child=s.CharField())
    sampled = s.BooleanField()
    figures = s.DictField(child=s.IntegerField())


class ProtectionDocument(Document):
    last_backup_at = s.DateTimeField(allow_null=True)
    escrow_issued_at = s.DateTimeField(allow_null=True)
    keys_copied_at = s.DateTimeField(allow_null=True)
    warnings = s.ListField(child=s.CharField())


class HealthDocument(Document):
    tenant = TenantDocument()
    usage = UsageDocument(many=True)
    unattributed = s.IntegerField()
    standing_holds = s.IntegerField()
    open_requests = RequestDocument(many=True)
    overdue_subject_requests = SubjectRequestDocument(many=True)
    reviews_waiting = s.IntegerField()
    documents_waiting = s.DictField(child=s.IntegerField())
    open_incidents = s.IntegerField()
    quotas = QuotaDocument(many=True)
    unread_notices = s.IntegerField()
    last_tick = TickDocument(allow_null=True)
    reconciler_is_late = s.BooleanField()
    failed_actions = SetbackDocument(many=True, source="setbacks")
    last_verification = VerificationDocument(allow_null=True)
    index_key_deadline = s.DateTimeField(allow_null=True)
    protection = ProtectionDocument()
