"""Quotas in words."""

from collections.abc import Sequence
from typing import NamedTuple

from governance.quotas import scope_of
from lifecycle.access.actor import Actor
from lifecycle.tenants.models import Quota
from vak_project.console.names import Named
from vak_project.console.operating.subjects import Subjects


class QuotaRow(NamedTuple):
    quota: Quota
    place: Named

    @property
    def scope(self) -> str:
        return str(scope_of(self.quota))

    @property
    def limit(self) -> int:
        """The one that its gauge runs up to."""
        return (self.quota.soft if self.quota.hard is None else self.quota.hard) or 0


def describe_quotas(quotas: Sequence[Quota], actor: Actor) -> list[QuotaRow]:
    names = Subjects((quota.scope_id for quota in quotas), actor)
    return [QuotaRow(quota, names.about(*scope_of(quota))) for quota in quotas]
