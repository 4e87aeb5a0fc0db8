from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from lifecycle.access.actor import Permission
from lifecycle.catalog.kinds import DOCUMENTS, Kind
from lifecycle.catalog.listing import unattributed, usage
from lifecycle.tenants.models import Pressure
from reconciler.checklist import checklist
from reconciler.health import data_health
from vak_project.console.lens import By
from vak_project.console.operating.checklist import STEPS
from vak_project.console.operating.quotas import describe_quotas
from vak_project.console.operating.totals import LIBRARY, total_of
from vak_project.console.pages import Page


class Home(Page):
    shows_tallies = True
    narrows_by = By.BOTH

    def get(self, request: HttpRequest) -> HttpResponse:
        if not self.actor.can(Permission.OVERSEE):
            return redirect("member:home")
        health = data_health(actor=self.actor)
        rows, nobodys = health.usage, health.unattributed
        if lens := self.lens:
            rows = usage(actor=self.actor, scope=lens.scope, active_since=lens.since)
            nobodys = unattributed(actor=self.actor).filter(lens.rows()).count()
        sets_up = self.actor.can(Permission.MANAGE_TENANT) and not health.tenant.is_demo
        steps = checklist(actor=self.actor) if sets_up else {}
        pressed = [quota for quota in health.quotas if quota.pressure is not Pressure.NONE]
        return self.show(
            "home.html",
            title="Data health",
            health=health,
            usage=rows,
            unattributed=nobodys,
            to_do=[STEPS[name] for name, is_done in steps.items() if not is_done],
            stored=total_of(rows, Kind.CONVERSATION),
            documents=total_of(rows, *DOCUMENTS),
            library=total_of(rows, *LIBRARY),
            messages_stored=sum(row.entries for row in rows if row.kind == Kind.CONVERSATION),
            awaiting=sum(not one.approved_at for one in health.open_requests),
            earliest_due=min((r.due_on for r in health.overdue_subject_requests), default=None),
            quotas=describe_quotas(pressed, self.actor),
        )
