"""What a tenant does about each finding in a document."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from django.db import models

from lifecycle import sql
from lifecycle.access.actor import Actor, Permission
from lifecycle.audit.events import Event
from lifecycle.audit.log import Fact
from lifecycle.errors import InvalidInput
from lifecycle.journal.decisions import decide
from lifecycle.journal.entries import Applying, Entry
from lifecycle.journal.settled import until_next_decision
from lifecycle.jsontext import decode
from lifecycle.tenants.models import Tenant


class Action(models.TextChoices):
    ALLOW = "allow", "Allow, and tag it"
    REDACT = "redact", "Redact it"
    QUARANTINE = "quarantine", "Quarantine it for a steward"


class Category(models.TextChoices):
    SECRET = "secret", "Secrets"
    PERSONAL_DATA = "personal_data", "Personal data"
    INSTRUCTION = "instruction", "Planted instructions"


class Personal(models.TextChoices):
    """Each can have a choice of its own. Otherwise it has that of all personal data."""

    EMAIL = "email", "Email addresses"
    PHONE = "phone", "Phone numbers"
    CARD = "card", "Payment cards"
    IBAN = "iban", "Bank accounts (IBAN)"
    SSN = "ssn", "US social security numbers"


DEFAULTS: dict[str, str] = {
    Category.SECRET.value: Action.QUARANTINE.value,
    Category.PERSONAL_DATA.value: Action.ALLOW.value,
    Category.INSTRUCTION.value: Action.QUARANTINE.value,
}
FINDINGS = (*Category.values, *Personal.values)


class ScreeningSet(Entry, tag="screening.set"):
    choices: dict[str, str]

    def apply(self, to: Applying) -> None:
        Tenant.objects.filter(pk=to.tenant_id).update(screening=self.choices)
        to.audit(Fact(Event.SCREENING_SET, "tenant", to.tenant_id))


@until_next_decision
def choices_of(tenant_id: UUID) -> dict[str, str]:
    ((own,),) = sql.run("SELECT screening::text FROM lifecycle_tenant WHERE id = %s", [tenant_id])
    return DEFAULTS | dict(decode(own))


def get_choices(*, actor: Actor) -> dict[str, str]:
    actor.require(Permission.OVERSEE)
    return choices_of(actor.tenant_id)


def set_choices(changes: Mapping[str, Any], *, actor: Actor) -> dict[str, str]:
    """It counts for what is written from now on. None gives a finding its default again."""
    actor.require(Permission.REVIEW_CONTENT)
    for finding, action in changes.items():
        if finding not in FINDINGS:
            raise InvalidInput(f"The findings are {', '.join(FINDINGS)}.", param=finding[:100])
        if action is not None and action not in Action.values:
            raise InvalidInput("Choose allow, redact or quarantine.", param=finding)

    def check() -> ScreeningSet | None:
        before = Tenant.objects.get(pk=actor.tenant_id).screening
        after = {name: action for name, action in (before | dict(changes)).items() if action}
        return None if after == before else ScreeningSet(after)

    decide(actor, check)
    return choices_of(actor.tenant_id)
