"""The Integrity screen: the last checks, what they found, and paths that Vak didn't make."""

from collections.abc import Iterable, Mapping
from uuid import UUID

from django.db.models import F, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from lifecycle.access.actor import Permission
from reconciler.chores import start_chore
from reconciler.health import data_health
from reconciler.integrity import SAMPLE, catalog_staleness, last_verification
from reconciler.models import ChoreKind, Incident
from reconciler.strays import list_strays, path_of
from vak_project.console.chores import following
from vak_project.console.pages import Page
from vak_project.console.tables import Facet, Table, either
from vak_project.pages.paging import sheet_of


class Integrity(Table):
    shows_tallies = True
    needs = Permission.OVERSEE
    searches_for, sorts = "A path or an id", {"status": "-resolved_at", "found": "-created_at"}

    def facets(self) -> Mapping[str, Facet]:
        return {"open": either("Status", Q(resolved_at=None), "Open", "Resolved")}

    def sealed_texts(self, rows: QuerySet[Incident]) -> Iterable[tuple[UUID, str]]:
        return ((one.id, path_of(one)) for one in rows)

    def get(self, request: HttpRequest) -> HttpResponse:
        asked = following(ChoreKind.VERIFY, ChoreKind.SAMPLE, ChoreKind.REBUILD, actor=self.actor)
        health = data_health(actor=self.actor)
        open_first = F("resolved_at").desc(nulls_first=True)
        incidents = list_strays(actor=self.actor).order_by(open_first, "-created_at", "-id")
        sheet = sheet_of(self.arranged(incidents), self.page)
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
