from django.db import models

from lifecycle import clock
from lifecycle.fates import DataClass, Ends, Fate
from lifecycle.tenants.models import TenantOwned


class Person(TenantOwned):
    """A data subject. Who they are is content, so it is sealed under their own key."""

    fate = Fate(DataClass.RECORD, Ends.AS_TOMBSTONE)

    id = models.UUIDField(primary_key=True)
    profile = models.BinaryField()
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        indexes = [models.Index(fields=["tenant"], name="person_tenant")]
