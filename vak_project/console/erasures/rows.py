"""Erasure requests in words."""

from collections.abc import Sequence
from typing import NamedTuple

from django.urls import reverse

from erasure.models import RUNNABLE, ErasureRequest, Receipt
from erasure.requests import stated_reason
from lifecycle.access.actor import Actor
from vak_project.console import names


class RequestRow(NamedTuple):
    erasure: ErasureRequest
    scope: names.Named
    reason: str
    requester: names.Who
    approver: names.Who | None
    has_receipt: bool

    @property
    def is_running(self) -> bool:
        return self.erasure.status in RUNNABLE


def describe_requests(requests: Sequence[ErasureRequest], actor: Actor) -> list[RequestRow]:
    if not requests:
        return []
    known = names.Directory(one for r in requests for one in (r.requested_by, r.approved_by))
    titled = names.conversations({one.scope_id for one in requests if one.scope}, actor)
    receipted = set(Receipt.objects.filter(request__in=requests).values_list("pk", flat=True))
    return [
        RequestRow(
            one,
            titled[one.scope_id] if one.scope else _expired_trash(one),
            stated_reason(one, actor=actor).label,
            known.who(one.requested_by, one.requested_role, one.requested_via),
            known.who(one.approved_by, one.approved_role, one.approved_via)
            if one.approved_at
            else None,
            one.id in receipted,
        )
        for one in requests
    ]


def _expired_trash(request: ErasureRequest) -> names.Named:
    url = reverse("admin:conversations", query={"erasure": request.id, "status": "any"})
    return names.Named("Trash whose window had ended", url)
