from django.db import models

from lifecycle.fates import DataClass, Ends, Fate
from lifecycle.tenants.models import Tenant


class Install(models.Model):
    """The one row that ties this database to its key store."""

    fate = Fate(DataClass.DESIRED_STATE, Ends.WITH_INSTALL)

    id = models.UUIDField(primary_key=True)
    ticks = models.BigIntegerField(default=0)
    # When it was last found to have been restored.
    restored_at = models.DateTimeField(null=True)


class JournalCursor(models.Model):
    """The last journal entry that this database has applied."""

    fate = Fate(DataClass.DESIRED_STATE, Ends.WITH_INSTALL)

    tenant = models.OneToOneField(Tenant, models.PROTECT, primary_key=True, related_name="+")
    n = models.BigIntegerField(default=0)
