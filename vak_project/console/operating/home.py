from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from lifecycle.access.actor import Permission
from lifecycle.catalog.kinds import DOCUMENTS, Kind
from lifecycle.tenants.models import Pressure
from reconciler.health import data_health
from vak_project.console.operating.quotas import describe_quotas
from vak_project.console.operating.totals import LIBRARY, total_of
from vak_project.console.pages import Page


class Home(Page):
    def get(self, request: HttpRequest) -> HttpResponse:
        if not self.actor.can(Permission.OVERSEE):
            return redirect("member:home")
        health = data_health(actor=self.actor)
        pressed = [quota for quota in health.quotas if quota.pressure is not Pressure.NONE]
        return self.show(
            "home.html",
            title="Data health",
            health=health,
            stored=total_of(health.usage, Kind.CONVERSATION),
            documents=total_of(health.usage, *DOCUMENTS),
            library=total_of(health.usage, *LIBRARY),
            messages_stored=sum(
                row.entries for row in health.usage if row.kind == Kind.CONVERSATION
            ),
            awaiting=sum(not one.approved_at for one in health.open_requests),
            earliest_due=min((r.due_on for r in health.overdue_subject_requests), default=None),
            quotas=describe_quotas(pressed, self.actor),
        )
