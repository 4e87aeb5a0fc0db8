"""The Integrity screen: the last checks, what they found, and paths that Vak didn't make."""

from django.contrib import messages
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from lifecycle.access.actor import Permission
from lifecycle.phrases import counted
from reconciler.health import data_health
from reconciler.integrity import SAMPLE, last_verification, rebuild_catalog, verify_integrity
from reconciler.strays import list_strays, path_of
from vak_project.console.pages import Page
from vak_project.console.paging import sheet_of


class Integrity(Page):
    needs = Permission.OVERSEE

    def get(self, request: HttpRequest) -> HttpResponse:
        health = data_health(actor=self.actor)
        open_first = F("resolved_at").desc(nulls_first=True)
        incidents = list_strays(actor=self.actor).order_by(open_first, "-created_at", "-id")
        sheet = sheet_of(incidents, request.GET.get("page"))
        return self.show(
            "protection/integrity.html",
            title="Integrity",
            health=health,
            checks=[
                ("full", health.last_verification),
                ("sampled", last_verification(sampled=True, actor=self.actor)),
            ],
            sample=SAMPLE,
            sheet=sheet,
            incidents=[(one, path_of(one)) for one in sheet.rows],
        )


class Verify(Page):
    needs = Permission.OPERATE

    def post(self, request: HttpRequest) -> HttpResponse:
        found = verify_integrity(SAMPLE if "sample" in request.POST else None, actor=self.actor)
        if found.findings:
            messages.error(request, f"The check found {counted(len(found.findings), 'problem')}.")
        else:
            items, records = (
                counted(found.nodes, "item"),
                counted(found.audit_records, "audit record"),
            )
            messages.success(request, f"Checked {items} and {records}. All intact.")
        return redirect("admin:integrity")


class Rebuild(Page):
    def post(self, request: HttpRequest) -> HttpResponse:
        rebuild_catalog(actor=self.actor)
        messages.success(
            request,
            "Due dates and quota counts were worked out again. The worker will rebuild the search "
            "index, then destroy the old key.",
        )
        return redirect("admin:integrity")
