"""Rules, and the policy that a chain of labels comes to. Nothing here reads a store."""

import re
from collections.abc import Mapping, Sequence
from math import inf
from typing import Any, NamedTuple
from uuid import UUID

import msgspec
from django.db import models

from lifecycle.catalog.kinds import KINDS
from lifecycle.catalog.models import OnExpiry
from lifecycle.catalog.scopes import Scope
from lifecycle.errors import InvalidInput
from lifecycle.phrases import counted

MAX_DAYS = 36_525
_PERIOD = re.compile(r"(\d{1,6})\s*(d|days?|y|years?)?", re.ASCII | re.IGNORECASE)
# Where two rules end on the same day, the one that loses less wins.
_MILDEST_FIRST = (OnExpiry.REVIEW, OnExpiry.ARCHIVE, OnExpiry.ERASE)


class RuleClass(models.TextChoices):
    CONVERSATION = "conversation", "Conversations"
    MEMORY = "memory", "Memories"
    DOCUMENT = "document", "Other documents"
    FILE = "file", "Files"
    ARTIFACT = "artifact", "Artifacts"
    EXECUTION = "execution", "Executions"
    DELIVERY = "delivery", "Deliveries"
    COMMITMENT = "commitment", "Commitments"
    TRASH = "trash", "The trash"
    EXPORT = "export", "Export bundles"
    RUN = "run", "Runs"
    INBOX = "inbox", "Inbox entries and notices"
    LEDGER = "ledger", "Ledgers"
    AUDIT = "audit", "Audit records"
    CHECKPOINT = "checkpoint", "Checkpoints"
    ENVIRONMENT = "environment", "Environments"
    DOCUMENT_HISTORY = "document_history", "Document history"
    ALLOWLIST = "allowlist", "Pending and denied senders"
    INCIDENT = "incident", "Incidents"
    TELEMETRY = "telemetry", "Telemetry"


def class_of_kind(kind: str) -> RuleClass:
    return RuleClass(KINDS[kind].rule or kind)


class Rule(msgspec.Struct, frozen=True):
    """Periods are in days."""

    retain_for: int | None = None
    delete_after: int | None = None
    on_expiry: OnExpiry = OnExpiry.ERASE


Rules = dict[RuleClass, Rule]

# The default label's rules. Each also applies where no label in a chain has one for its class.
DEFAULTS: Rules = {
    RuleClass.CONVERSATION: Rule(),
    RuleClass.MEMORY: Rule(),
    RuleClass.DOCUMENT: Rule(),
    RuleClass.FILE: Rule(),
    RuleClass.ARTIFACT: Rule(),
    RuleClass.EXECUTION: Rule(),
    RuleClass.DELIVERY: Rule(),
    RuleClass.COMMITMENT: Rule(),
    RuleClass.TRASH: Rule(delete_after=30),
    RuleClass.EXPORT: Rule(delete_after=7),
    RuleClass.RUN: Rule(delete_after=180),
    RuleClass.INBOX: Rule(delete_after=90),
    RuleClass.LEDGER: Rule(90, 400),
    RuleClass.AUDIT: Rule(2557, 2557),
    RuleClass.CHECKPOINT: Rule(delete_after=30),
    RuleClass.ENVIRONMENT: Rule(delete_after=7),
    RuleClass.DOCUMENT_HISTORY: Rule(delete_after=90),
    RuleClass.ALLOWLIST: Rule(delete_after=90),
    RuleClass.INCIDENT: Rule(delete_after=400),
    RuleClass.TELEMETRY: Rule(delete_after=14),
}


class Step(NamedTuple):
    """One label in a chain, which runs from the tenant down."""

    scope: Scope
    label_id: UUID
    rules: Rules
    breaks: bool = False
    locked: bool = False


class Policy(NamedTuple):
    retain_for: int | None
    delete_after: int | None
    on_expiry: OnExpiry
    # The scopes whose labels set each period. None if there is no period, or it is a default.
    retained_by: Scope | None
    ended_by: Scope | None


def in_force(chain: Sequence[Step]) -> Sequence[Step]:
    """From the lowest break on."""
    return chain[max((at for at, step in enumerate(chain) if step.breaks), default=0) :]


def resolve(chain: Sequence[Step], rule_class: RuleClass, *, archived: bool = False) -> Policy:
    """The longest `retain_for` and the shortest `delete_after`, but never one below the other.

    What is `archived` has met its archive rules, so it goes on to the next rule.
    """
    rules: list[tuple[Rule, Scope | None]] = [
        (step.rules[rule_class], step.scope) for step in in_force(chain) if rule_class in step.rules
    ]
    rules = rules or [(DEFAULTS[rule_class], None)]
    keeps = [(rule.retain_for, by) for rule, by in rules if rule.retain_for]
    retain_for, retained_by = max(keeps, key=lambda keep: keep[0], default=(None, None))
    ends = [
        (rule.delete_after, rule.on_expiry, by)
        for rule, by in rules
        if rule.delete_after is not None and not (archived and rule.on_expiry is OnExpiry.ARCHIVE)
    ]
    if not ends:
        return Policy(retain_for, None, OnExpiry.ERASE, retained_by, None)
    days, on_expiry, ended_by = min(ends, key=lambda end: (end[0], _MILDEST_FIRST.index(end[1])))
    return Policy(retain_for, max(days, retain_for or 0), on_expiry, retained_by, ended_by)


def shortened(before: Sequence[Step], after: Sequence[Step]) -> set[RuleClass]:
    """The classes of which anything could end sooner, or with less of a check."""
    return {
        rule_class
        for rule_class in RuleClass
        for archived in (False, True)
        if _is_shorter(
            resolve(before, rule_class, archived=archived),
            resolve(after, rule_class, archived=archived),
        )
    }


def undercuts_a_lock(before: Sequence[Step], after: Sequence[Step]) -> bool:
    """Whether a locked label stops counting, or something now ends sooner than it says."""
    counting = {step.label_id for step in in_force(after)}
    return any(
        step.label_id not in counting
        or any(_undercuts(rule, one, before, after) for one, rule in step.rules.items())
        for step in in_force(before)
        if step.locked
    )


def describe(rule: Rule | Policy) -> str:
    """For example "Kept at least 30 days. Erased after 1 year"."""
    ends = {OnExpiry.ERASE: "Erased", OnExpiry.ARCHIVE: "Archived", OnExpiry.REVIEW: "Reviewed"}
    keep = f"Kept at least {period(rule.retain_for)}. " if rule.retain_for else ""
    if rule.delete_after is None:
        return keep + "Never expires."
    return (
        keep
        + f"{ends[rule.on_expiry]} after {period(max(rule.delete_after, rule.retain_for or 0))}."
    )


def period(days: int) -> str:
    years = days // 365
    is_whole = years and days == _days_in(years)
    return counted(years, "year") if is_whole else counted(days, "day")


def _days_in(years: int) -> int:
    """With as many leap days as they could have, so that a minimum keep is never short."""
    return 365 * years + (years + 3) // 4


def parse_rules(given: Any) -> Rules:
    """Read a list of `{class, retain_for, delete_after, on_expiry}`."""
    if not isinstance(given, list) or not all(isinstance(one, Mapping) for one in given):
        raise InvalidInput("`rules` must be a list of objects.", param="rules")
    rules = dict(map(_parse_rule, given))
    if len(rules) < len(given):
        raise InvalidInput("A label has at most one rule for each class.", param="rules")
    return rules


def parse_days(value: Any, name: str) -> int | None:
    """A number of days, or text such as `90d` or `7y`."""
    if value is None:
        return None
    found = _PERIOD.fullmatch(str(value).strip()) if type(value) in (int, str) else None
    if found:
        days = int(found[1])
        days = _days_in(days) if (found[2] or "d").lower().startswith("y") else days
    if not found or days > MAX_DAYS:
        raise InvalidInput(
            f"`{name}` must be a period of at most 100 years, such as 90, 90d or 7y.", param=name
        )
    return days


def _parse_rule(given: Mapping[str, Any]) -> tuple[RuleClass, Rule]:
    if given.keys() - {"class", *Rule.__struct_fields__}:
        raise InvalidInput(
            "A rule's fields are class, retain_for, delete_after and on_expiry.", param="rules"
        )
    rule_class, on_expiry = given.get("class"), given.get("on_expiry") or OnExpiry.ERASE
    if rule_class not in RuleClass.values:
        raise InvalidInput(f"`class` must be one of {', '.join(RuleClass.values)}.", param="class")
    if on_expiry not in OnExpiry.values:
        raise InvalidInput("`on_expiry` must be erase, archive or review.", param="on_expiry")
    rule = Rule(
        parse_days(given.get("retain_for"), "retain_for") or None,
        parse_days(given.get("delete_after"), "delete_after"),
        OnExpiry(on_expiry),
    )
    if on_expiry != OnExpiry.ERASE and rule_class != RuleClass.CONVERSATION:
        raise InvalidInput("Only conversations can be archived or reviewed.", param="on_expiry")
    if on_expiry != OnExpiry.ERASE and rule.delete_after is None:
        raise InvalidInput(f"To {on_expiry}, a rule needs `delete_after`.", param="delete_after")
    if rule.delete_after == 0 and rule_class not in (RuleClass.TRASH, RuleClass.DOCUMENT_HISTORY):
        raise InvalidInput(
            "`delete_after` must be at least a day. Leave it out to keep without end.",
            param="delete_after",
        )
    return RuleClass(rule_class), rule


def _end(policy: Policy) -> float:
    return inf if policy.delete_after is None else policy.delete_after


def _undercuts(
    locked: Rule, rule_class: RuleClass, before: Sequence[Step], after: Sequence[Step]
) -> bool:
    """A rule that reviews or archives also promises that nothing is simply erased."""
    if locked.on_expiry is not OnExpiry.ERASE:
        return rule_class in shortened(before, after)
    ends = _end(resolve(after, rule_class, archived=True))
    return ends < min(_end(resolve(before, rule_class, archived=True)), locked.delete_after or 0)


def _is_shorter(old: Policy, new: Policy) -> bool:
    unchecked = new.on_expiry is OnExpiry.ERASE and old.on_expiry is OnExpiry.REVIEW
    return (
        (new.retain_for or 0) < (old.retain_for or 0)
        or _end(new) < _end(old)
        or (unchecked and new.delete_after is not None)
    )
