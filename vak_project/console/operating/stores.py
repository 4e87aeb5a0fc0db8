"""The Stores screen: the doctor's checks, and the evidence that waits for ClickHouse."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from lifecycle.access.actor import Permission
from lifecycle.evidence import relay
from lifecycle.phrases import counted
from lifecycle.stores.clickhouse import CLICKHOUSE
from reconciler.actions import MECHANICAL, ActionKind
from reconciler.doctor import State, diagnose
from vak_project.console.pages import Page

_REPAIRS = {
    "create_view": "Put back a ClickHouse view",
    "replay": "Queue an event for ClickHouse again",
    **dict(ActionKind.choices),
}


class Stores(Page):
    needs = Permission.OVERSEE

    def get(self, request: HttpRequest) -> HttpResponse:
        found = diagnose(actor=self.actor)
        return self.show(
            "operating/stores.html",
            title="Stores",
            checks=found.checks,
            failing=[check.title for check in found.checks if check.state is State.FAILED],
            planned=len(found.plan),
            mechanical=sum(one.kind in MECHANICAL for one in found.plan),
            backlog=relay.backlog(actor=self.actor),
            has_clickhouse=bool(CLICKHOUSE.url),
        )


class Repair(Page):
    needs = Permission.OPERATE

    def post(self, request: HttpRequest) -> HttpResponse:
        repaired = diagnose(repairing=True, actor=self.actor).repaired
        if done := [f"{_REPAIRS[kind]}: {number:,}." for kind, number in repaired.items()]:
            messages.success(request, f"The repair ran. {' '.join(done)}")
        else:
            messages.info(request, "The repair found nothing that it could do.")
        return redirect("admin:stores")


class Replay(Page):
    needs = Permission.OPERATE

    def post(self, request: HttpRequest) -> HttpResponse:
        events = counted(relay.replay(actor=self.actor), "event")
        messages.success(request, f"The worker will check {events}, and send what is missing.")
        return redirect("admin:stores")
