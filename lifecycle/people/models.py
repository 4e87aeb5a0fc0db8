from django.db import models

from lifecycle import clock
from lifecycle.fates import DataClass, Ends, Fate
from lifecycle.tenants.models import Fenceable, TenantOwned


class Person(TenantOwned, Fenceable):
    """A data subject. Who they are is content, so it is sealed under their own key."""

    fate = Fate(DataClass.RECORD, Ends.AS_TOMBSTONE)

    id = models.UUIDField(primary_key=True)
    profile = models.BinaryField()
    created_at = models.DateTimeField(default=clock.now)
    erased_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["tenant", "created_at"], name="person_recent")]


class Link(TenantOwned):
    """Says that one identity is the same human as another, whose id stands for them both."""

    fate = Fate(DataClass.RECORD, Ends.WITH_TENANT)

    person_id = models.UUIDField(primary_key=True)
    main_id = models.UUIDField(db_index=True)
