"""Expiry of the records that a whole tenant shares, such as its ledgers, by its labels."""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import Model, QuerySet

from governance.coverage import standing
from governance.models import Hold
from governance.retention.rules import RuleClass, resolve
from governance.retention.tree import Tree, load_tree
from lifecycle.access.actor import Actor
from lifecycle.audit import log
from lifecycle.audit.events import Cause, Event
from lifecycle.audit.models import AuditRecord
from lifecycle.catalog.models import Node, Place
from lifecycle.fates import DataClass, Ends, Fate, fate_of, models_that_end
from lifecycle.journal.decisions import between_decisions
from lifecycle.ledgers.models import LedgerEntry, LedgerSegment
from lifecycle.runs.models import Run, RunKind
from lifecycle.tenants.models import Tenant

_OF_AN_EXPORT = Fate(DataClass.RECORD, Ends.BY_LABEL, RuleClass.RUN)


def is_cooling(tenant: Tenant, now: datetime) -> bool:
    """Whether a hold was released too lately for what it may have covered to expire."""
    since = now - timedelta(tenant.cooling_days)
    return Hold.objects.filter(tenant=tenant, released_at__gt=since).exists()


def expired_records(tenant: Tenant, now: datetime) -> list[QuerySet[Any]]:
    """Nothing while a shortening or the release of a hold is still cooling."""
    if (tenant.shortened_until and now < tenant.shortened_until) or is_cooling(tenant, now):
        return []
    tree, found = load_tree(tenant.id), []
    chain = tree.chain(Place(tenant.id, None, None))
    fates = {model: fate_of(model) for model in models_that_end(Ends.BY_LABEL)}
    for model, fate in (fates | {Run: _OF_AN_EXPORT}).items():
        if fate and (days := resolve(chain, RuleClass(fate.rule)).delete_after):
            days = max(days, _longest_keep(tree, RuleClass(fate.rule)))
            found.append(_older(model, fate, tenant, now - timedelta(days)))
    return [rows for rows in found if rows.exists()]


def expire_records(tenant: Tenant, now: datetime) -> None:
    """They may bear on any hold, so they stay while one stands."""
    with between_decisions(tenant.id):
        tenant.refresh_from_db()
        expired = [] if standing(tenant.id).exists() else expired_records(tenant, now)
        last_audited = None
        if number := sum(rows.count() for rows in expired):
            for rows in expired:
                if rows.model is AuditRecord:
                    last_audited = rows.latest("n")
                    continue
                if rows.model is LedgerSegment:
                    LedgerEntry.objects.filter(segment__in=rows).delete()
                rows.delete()
            fact = log.Fact(Event.RECORDS_EXPIRED, "tenant", tenant.id, cause=Cause.POLICY)
            log.record(Actor.system(tenant.id), fact._replace(amount=number))
        if last_audited:
            log.drop_through(last_audited)


def _longest_keep(tree: Tree, rule_class: RuleClass) -> int:
    """These records are shared, so a minimum keep on any space or agent keeps them all."""
    rules = (tree.rules[one.label_id].get(rule_class) for one in tree.attached.values())
    return max((rule.retain_for or 0 for rule in rules if rule), default=0)


def _older(model: type[Model], fate: Fate, tenant: Tenant, cutoff: datetime) -> QuerySet[Any]:
    rows = model._default_manager.filter(tenant_id=tenant.id)
    if model is AuditRecord:
        # A chain loses only its start, so stop at the first record that must stay.
        stays = rows.filter(at__gt=cutoff).order_by("n").values_list("n", flat=True).first()
        return rows if stays is None else rows.filter(n__lt=stays)
    rows = rows.filter(**{f"{fate.since}__lte": cutoff})
    if model is Run:  # An export's bundle can be fetched only through its run.
        rows = rows.filter(kind=RunKind.EXPORT)
        return rows.exclude(pk__in=Node.objects.filter(pk__in=rows.values("pk")).stored())
    return rows
