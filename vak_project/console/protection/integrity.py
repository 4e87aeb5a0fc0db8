"""The Integrity screen: the last checks, what they found, and paths that Vak didn't make."""

from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from lifecycle.access.actor import Permission
from reconciler.chores import start_chore
from reconciler.health import data_health
from reconciler.integrity import SAMPLE, catalog_staleness, last_verification
from reconciler.models import ChoreKind
from reconciler.strays import list_strays, path_of
from vak_project.console.chores import following
from vak_project.console.pages import Page
from vak_project.pages.paging import sheet_of


class Integrity(Page):
    shows_tallies = True
    needs = Permission.OVERSEE

    def get(self, request: HttpRequest) -> HttpResponse:
        asked = following(ChoreKind.VERIFY, ChoreKind.SAMPLE, ChoreKind.REBUILD, actor=self.actor)
        health = data_health(actor=self.actor)
        open_first = F("resolved_at").desc(nulls_first=True)
        incidents = list_strays(actor=self.actor).order_by(open_first, "-created_at", "-id")
        sheet = sheet_of(incidents, request.GET.get("page"))
        return self.show(
            "protection/integrity.html",
            200,
            title="Integrity",
            health=health,
            checks=[
                ("full", health.last_verification),
                ("sampled", last_verification(sampled=True, actor=self.actor)),
            ],
            sample=SAMPLE,
            catalog=catalog_staleness(actor=self.actor),
            **asked,
            sheet=sheet,
            incidents=[(one, path_of(one)) for one in sheet.rows],
        )


class Verify(Page):
    needs = Permission.OPERATE

    def post(self, request: HttpRequest) -> HttpResponse:
        kind = ChoreKind.SAMPLE if "sample" in request.POST else ChoreKind.VERIFY
        start_chore(kind, actor=self.actor)
        return redirect("admin:integrity")


class Rebuild(Page):
    def post(self, request: HttpRequest) -> HttpResponse:
        start_chore(ChoreKind.REBUILD, actor=self.actor)
        return redirect("admin:integrity")
