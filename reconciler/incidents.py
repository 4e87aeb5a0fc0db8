"""Incidents: noticing that something needs an operator, and keeping track until it is resolved."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import Max, QuerySet

from governance.coverage import standing
from governance.models import NoticeKind
from governance.notices import Reminder, notify, withdraw
from governance.workdirs import list_removals
from lifecycle import clock
from lifecycle.access.actor import Actor, Permission, Role
from lifecycle.audit import log
from lifecycle.audit.events import Cause, Event
from lifecycle.channels.deliveries import CANCELLED
from lifecycle.channels.models import Delivery, DeliveryState
from lifecycle.errors import Conflict, InvalidInput, NotFound
from lifecycle.ids import new_id
from lifecycle.runs.models import Run, RunStatus
from lifecycle.runs.schedules import checked_code
from lifecycle.tenants.directory import find_agent
from lifecycle.tracked.models import Workdir
from reconciler.models import (
    Incident,
    IncidentKind,
    IncidentState,
    LastSample,
    LastVerification,
    Setback,
)

MOST_OPEN = 1000
VERBS = {"resolve": IncidentState.RESOLVED, "reopen": IncidentState.REOPENED}
# Older signs are left alone, so that an incident that has expired doesn't come back.
_RECENT = timedelta(days=7)
_TIME_TO_REMOVE = timedelta(hours=24)
_FAILURES = 5


class Sign(NamedTuple):
    kind: IncidentKind
    subject_kind: str
    subject_id: UUID
    at: datetime
    code: str = ""


def list_incidents(state: str | None = None, *, actor: Actor) -> QuerySet[Incident]:
    """Newest first. `open` takes in those that were reopened. An agent sees those it reported."""
    found = Incident.objects.filter(tenant_id=actor.tenant_id).order_by("-created_at", "-id")
    if actor.agent_id:
        found = found.filter(kind=IncidentKind.REPORTED, subject_id=actor.agent_id)
    else:
        actor.require(Permission.OVERSEE)
    if state and state not in IncidentState.values:
        raise InvalidInput("`state` is open, reopened or resolved.", param="state")
    if state == IncidentState.REOPENED:
        found = found.filter(reopenings__gt=0)
    return found.filter(resolved_at__isnull=state != IncidentState.RESOLVED) if state else found


def get_incident(incident_id: UUID, *, actor: Actor) -> Incident:
    if found := list_incidents(actor=actor).filter(pk=incident_id).first():
        return found
    raise NotFound("No incident has that id.")


def report_incident(code: str, agent: str | None = None, *, actor: Actor) -> Incident:
    """About an agent, or else the tenant. The same code again is the same incident."""
    subject = ("agent", actor.agent_id) if actor.agent_id else ("tenant", actor.tenant_id)
    if not actor.agent_id:
        actor.require(Permission.OPERATE)
        subject = ("agent", find_agent(agent, actor=actor).id) if agent else subject
    sign = Sign(IncidentKind.REPORTED, *subject, clock.now(), checked_code(code, "code"))
    if list_incidents(IncidentState.OPEN, actor=actor).exclude(code=code).count() >= MOST_OPEN:
        raise Conflict(f"{MOST_OPEN:,} incidents are open already.", code="too_many")
    return get_incident(_record(sign, actor), actor=actor)


def set_incident_state(incident_id: UUID, state: IncidentState, *, actor: Actor) -> Incident:
    if not actor.agent_id:
        actor.require(Permission.OPERATE)
    if get_incident(incident_id, actor=actor).kind == IncidentKind.PATH:
        raise Conflict(
            "The next integrity check resolves it, once the path is gone.", code="wrong_kind"
        )
    with transaction.atomic():
        incident = Incident.objects.select_for_update().get(pk=incident_id)
        _move(incident, state, actor)
    return incident


def new_signs(tenant_id: UUID, now: datetime) -> list[Sign]:
    signs = [one for one in _signs(tenant_id, now) if one.at > now - _RECENT]
    known = Incident.objects.filter(
        tenant_id=tenant_id, subject_id__in=[one.subject_id for one in signs]
    )
    seen = {(one.kind, one.subject_id, one.code): one.seen_at for one in known}
    return [
        one
        for one in signs
        if one.at > (seen.get((one.kind, one.subject_id, one.code)) or now - _RECENT)
    ]


def record_signs(tenant_id: UUID, now: datetime) -> None:
    for sign in new_signs(tenant_id, now):
        _record(sign, Actor.system(tenant_id))


def _signs(tenant_id: UUID, now: datetime) -> Iterator[Sign]:
    own, since = {"tenant_id": tenant_id}, now - _RECENT
    dead = Delivery.objects.filter(state=DeliveryState.DEAD_LETTERED, changed_at__gt=since, **own)
    dead = dead.filter(endpoint__revoked_at=None).exclude(reason=CANCELLED)
    for endpoint_id, at in dead.values_list("endpoint_id").annotate(Max("changed_at")):
        yield Sign(IncidentKind.DEAD_LETTERS, "endpoint", endpoint_id, at)
    lost = Run.objects.filter(status=RunStatus.ABANDONED, finished_at__gt=since, **own)
    for schedule_id, at in lost.values_list("schedule_id").annotate(Max("finished_at")):
        yield Sign(IncidentKind.ABANDONED, "schedule", schedule_id, at)
    late = Workdir.objects.filter(
        ordered_at__range=(since - _TIME_TO_REMOVE, now - _TIME_TO_REMOVE), **own
    )
    if standing(tenant_id).exists() and late.exists():
        late = late.filter(pk__in=[one.pk for one in list_removals(actor=Actor.system(tenant_id))])
    for agent_id, at in late.values_list("agent_id").annotate(Max("ordered_at")):
        yield Sign(IncidentKind.NOT_REMOVED, "agent", agent_id, at + _TIME_TO_REMOVE)
    for model in (LastVerification, LastSample):
        for at in model.objects.filter(**own).exclude(findings=[]).values_list("at", flat=True):
            yield Sign(IncidentKind.INTEGRITY, "tenant", tenant_id, at)
    failing = Setback.objects.filter(attempts__gte=_FAILURES, **own)
    for kind, at in failing.values_list("kind").annotate(Max("failed_at")):
        yield Sign(IncidentKind.FAILING, "tenant", tenant_id, at, kind)


def _record(sign: Sign, actor: Actor) -> UUID:
    first = {"id": new_id(), "subject_kind": sign.subject_kind, "created_at": clock.now()}
    with transaction.atomic():
        incident, is_new = Incident.objects.select_for_update().get_or_create(
            first,
            tenant_id=actor.tenant_id,
            subject_id=sign.subject_id,
            kind=sign.kind,
            code=sign.code,
        )
        incident.seen_at = max(sign.at, incident.seen_at or sign.at)
        incident.save()
        if is_new:
            _announce(incident, "", actor)
        elif incident.resolved_at and sign.at > incident.resolved_at:
            _move(incident, IncidentState.REOPENED, actor)
    return incident.id


def _move(incident: Incident, state: IncidentState, actor: Actor) -> None:
    before, resolving = incident.state, state == IncidentState.RESOLVED
    if resolving != (before is IncidentState.RESOLVED):
        incident.resolved_at = clock.now() if resolving else None
        incident.reopenings += not resolving
        incident.save()
        _announce(incident, before, actor)


def _announce(incident: Incident, before: str, actor: Actor) -> None:
    if incident.resolved_at:
        withdraw(NoticeKind.INCIDENT, incident.id, clock.now())
    else:
        notify(
            actor.tenant_id,
            Reminder(NoticeKind.INCIDENT, incident.id, str(incident.reopenings)),
            clock.now(),
        )
    cause = Cause.POLICY if actor.role == Role.SYSTEM else Cause.REQUEST
    log.record(
        actor, log.Fact(Event.STATE_SET, "incident", incident.id, before, incident.state, cause)
    )
