"""Erasure requests in words."""

from collections.abc import Sequence
from typing import NamedTuple

from django.urls import reverse

from erasure.counts import Counts, in_words
from erasure.models import (
    EVIDENCE_SCOPE,
    EXPORT_SCOPE,
    FILTER_SCOPE,
    RUNNABLE,
    ErasureRequest,
    Receipt,
)
from erasure.requests import stated_reason
from erasure.selections import filter_of
from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog.scopes import Scope, ScopeKind
from vak_project.console import names
from vak_project.console.operating.subjects import Subjects

_ENDS = {
    ScopeKind.AGENT: "an agent",
    ScopeKind.SPACE: "a whole space",
    ScopeKind.TENANT: "the whole organization",
}


class RequestRow(NamedTuple):
    erasure: ErasureRequest
    scope: names.Named
    reason: str
    requester: names.Who
    approver: names.Who | None
    has_receipt: bool

    @property
    def title(self) -> str:
        return title_of(self.erasure.closes, self.erasure.previewed)

    @property
    def is_of_evidence(self) -> bool:
        """It then has no item, no content and no key."""
        return self.erasure.scope_kind == EVIDENCE_SCOPE

    @property
    def is_running(self) -> bool:
        return self.erasure.status in RUNNABLE


def title_of(closes: Scope | None, counts: Counts) -> str:
    """Counts alone wouldn't say that an agent, a space or the tenant ends too."""
    ends = _ENDS.get(closes.kind) if closes else None
    return f"Erase {ends}: {in_words(counts)}" if ends else f"Erase {in_words(counts)}"


def describe_requests(requests: Sequence[ErasureRequest], actor: Actor) -> list[RequestRow]:
    if not requests:
        return []
    known = Subjects((one for r in requests for one in (r.requested_by, r.approved_by)), actor)
    named = names.scopes([one.scope for one in requests if one.scope], actor)
    receipted = set(Receipt.objects.filter(request__in=requests).values_list("pk", flat=True))
    return [
        RequestRow(
            one,
            named[one.scope_id] if one.scope else _without_scope(one, actor),
            stated_reason(one, actor=actor).label,
            known.who(one.requested_by, one.requested_role, one.requested_via),
            known.who(one.approved_by, one.approved_role, one.approved_via)
            if one.approved_at
            else None,
            # The worker may have signed it since the request was read.
            one.id in receipted and one.finished_at is not None,
        )
        for one in requests
    ]


def _without_scope(request: ErasureRequest, actor: Actor) -> names.Named:
    if request.scope_kind == EXPORT_SCOPE:
        return names.Named("An export bundle", reverse("admin:export", args=[request.scope_id]))
    if request.scope_kind == EVIDENCE_SCOPE:
        return names.EVIDENCE
    url = reverse("admin:erasure_items", args=[request.id])
    if request.scope_kind != FILTER_SCOPE:
        return names.Named("What had reached the end of its retention", url)
    if actor.can(Permission.APPROVE_ERASURE) and (chosen := filter_of(request)):
        return names.matching(chosen, actor)
    return names.FILTERED._replace(url=url if request.erased else "")
