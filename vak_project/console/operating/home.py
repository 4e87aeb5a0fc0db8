from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from lifecycle.access.actor import Permission
from reconciler.health import data_health
from vak_project.console.pages import Page


class Home(Page):
    def get(self, request: HttpRequest) -> HttpResponse:
        if not self.actor.can(Permission.OVERSEE):
            return redirect("admin:conversations")
        health = data_health(actor=self.actor)
        return self.show(
            "home.html",
            title="Data health",
            health=health,
            stored=sum(row.nodes for row in health.usage),
            messages_stored=sum(row.entries for row in health.usage),
            size=sum(row.bytes for row in health.usage),
            awaiting=sum(not one.approved_at for one in health.open_requests),
        )
