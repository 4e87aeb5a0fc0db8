from django.db.models import Model, QuerySet

from lifecycle.fates import Ends, models_that_end
from lifecycle.phrases import counted
from lifecycle.tenants.models import TenantOwned
from reconciler.actions import Action, ActionKind, Observation


def expired_rows(seen: Observation) -> list[QuerySet[Model]]:
    """The tenant's own, and those that belong to no tenant."""
    return [
        model._default_manager.filter(
            expire_date__lte=seen.now,
            **({"tenant": seen.tenant} if issubclass(model, TenantOwned) else {}),
        )
        for model in models_that_end(Ends.BY_AGE)
    ]


def plan_scrub(seen: Observation) -> list[Action]:
    if number := sum(rows.count() for rows in expired_rows(seen)):
        reason = f"{counted(number, 'record')} expired"
        return [Action(ActionKind.SCRUB, "tenant", seen.tenant.id, reason)]
    return []
