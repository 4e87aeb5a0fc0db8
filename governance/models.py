from django.db import models

from lifecycle.catalog.scopes import Scope, ScopeKind
from lifecycle.fates import DataClass, Ends, Fate
from lifecycle.tenants.models import TenantOwned


class Hold(TenantOwned):
    """While it stands, nothing in its scope is destroyed, whenever that came in."""

    fate = Fate(DataClass.AUDIT, Ends.WITH_TENANT)

    id = models.UUIDField(primary_key=True)
    scope_kind = models.CharField(max_length=16, choices=ScopeKind)
    scope_id = models.UUIDField(db_index=True)
    sealed_reason = models.BinaryField()
    created_at = models.DateTimeField()
    created_by = models.UUIDField(null=True)
    sealed_release_reason = models.BinaryField(null=True)
    released_at = models.DateTimeField(null=True)
    released_by = models.UUIDField(null=True)

    class Meta:
        indexes = [models.Index(fields=["tenant", "released_at"], name="hold_standing")]

    @property
    def scope(self) -> Scope:
        return Scope(ScopeKind(self.scope_kind), self.scope_id)
