from typing import Any

from django.db import models
from guardian.models import UserObjectPermissionBase

from lifecycle.catalog.models import Node
from lifecycle.fates import DataClass, Ends, Fate
from lifecycle.tenants.models import Space, TenantOwned


class Artifact(TenantOwned):
    fate = Fate(DataClass.DESIRED_STATE, Ends.WITH_NODE)

    node = models.OneToOneField(
        Node, models.DO_NOTHING, primary_key=True, related_name="artifact", db_constraint=False
    )
    # Whether its space's shares count for it.
    inherits = models.BooleanField(default=True)
    # The key of the version that is published, and the hash of the secret in its link.
    published_key_id = models.UUIDField(null=True)
    link_digest = models.BinaryField(null=True, unique=True)


class Grant(TenantOwned, UserObjectPermissionBase):
    class Meta(UserObjectPermissionBase.Meta):
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.tenant_id = self.content_object.tenant_id  # type: ignore[attr-defined]
        super().save(*args, **kwargs)


class Share(Grant):
    """A user's role on one artifact."""

    fate = Fate(DataClass.DESIRED_STATE, Ends.WITH_NODE)
    node_column = "content_object_id"

    content_object = models.ForeignKey(
        Node, models.DO_NOTHING, related_name="shares", db_constraint=False
    )


class SpaceShare(Grant):
    """A user's role on every artifact in a space that inherits it."""

    fate = Fate(DataClass.DESIRED_STATE, Ends.WITH_TENANT)

    content_object = models.ForeignKey(Space, models.DO_NOTHING, related_name="shares")
