from django.db import models

from lifecycle.access.models import Membership, Token
from lifecycle.fates import DataClass, Ends, Fate
from lifecycle.tenants.models import TenantOwned


class GuestPass(TenantOwned):
    """The hash of a link's secret, and once that is opened, of its browser's."""

    fate = Fate(DataClass.SECRET, Ends.BY_AGE)

    digest = models.BinaryField(primary_key=True)
    is_opened = models.BooleanField(default=False)
    person_id = models.UUIDField()
    # The agent that made it, if one did.
    within_id = models.UUIDField(null=True)
    # Whoever made it, unless that was the shell. It lasts only while they could make another.
    token = models.ForeignKey(Token, models.CASCADE, null=True, related_name="+")
    membership = models.ForeignKey(Membership, models.CASCADE, null=True, related_name="+")
    expire_date = models.DateTimeField(db_index=True)
