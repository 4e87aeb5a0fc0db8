"""The Retention & holds screen, and changing the trash window."""

from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from governance.holds import list_holds
from governance.retention.settings import MAX_SETTING_DAYS as MAX_DAYS
from lifecycle.access.actor import Permission
from lifecycle.errors import InvalidInput
from vak_project.console.confirm import Confirm, Prompt, TypedForm
from vak_project.console.holds import describe_holds
from vak_project.console.pages import Page
from vak_project.console.paging import sheet_of

_SAVED = "The retention settings were saved."


class RetentionForm(forms.Form):
    trash_days = forms.IntegerField(
        label="Trash window, in days",
        help_text="How long a conversation stays in the trash before it is erased.",
        min_value=0,
        max_value=MAX_DAYS,
    )
    cooling_days = forms.IntegerField(
        label="Cooling period, in days",
        help_text="The least wait when a shorter window or a released hold makes something due.",
        min_value=0,
        max_value=MAX_DAYS,
    )


class Retention(Page):
    needs = Permission.OVERSEE

    def get(self, request: HttpRequest) -> HttpResponse:
        return self._show(RetentionForm(initial=self._settings()))

    def post(self, request: HttpRequest) -> HttpResponse:
        self.actor.require(Permission.MANAGE_RETENTION)
        form = RetentionForm(request.POST)
        if not form.is_valid():
            return self._show(form, 400)
        wanted = form.cleaned_data
        if any(wanted[name] < days for name, days in self._settings().items()):
            return redirect(reverse("admin:shorten", query=wanted))
        set_retention(**wanted, actor=self.actor)
        messages.success(request, _SAVED)
        return redirect("admin:retention")

    def _settings(self) -> dict[str, int]:
        return {name: getattr(self.membership.tenant, name) for name in RetentionForm.base_fields}

    def _show(self, form: RetentionForm, status: int = 200) -> HttpResponse:
        standing_first = F("released_at").desc(nulls_first=True)
        holds = list_holds(actor=self.actor).order_by(standing_first, "-created_at", "-id")
        sheet = sheet_of(holds, self.request.GET.get("page"))
        return self.show(
            "retention.html",
            status,
            title="Retention & holds",
            form=form,
            sheet=sheet,
            holds=describe_holds(sheet.rows, self.actor),
        )


class ShortenForm(TypedForm):
    word = "SHORTEN"


class Shorten(Confirm):
    needs = Permission.MANAGE_RETENTION
    template = "shorten.html"
    form_class = ShortenForm

    def preview(self) -> Prompt:
        wanted, tenant_id = self._wanted(), self.actor.tenant_id
        cooling_ends = end_of_cooling(tenant_id)
        sooner = in_trash(tenant_id).filter(due_at__gt=cooling_ends)
        sooner = sooner.filter(due_at__gt=F("trashed_at") + timedelta(wanted["trash_days"]))
        facts = {"wanted": wanted, "sooner": sooner.count(), "cooling_ends": cooling_ends}
        return Prompt("Shorten retention", "Shorten retention", reverse("admin:retention"), facts)

    def act(self, given: dict[str, Any]) -> HttpResponse:
        set_retention(**self._wanted(), actor=self.actor)
        messages.success(self.request, _SAVED)
        return redirect("admin:retention")

    def _wanted(self) -> dict[str, int]:
        form = RetentionForm(self.request.GET)
        if not form.is_valid():
            raise InvalidInput(f"Give both periods as a number of days from 0 to {MAX_DAYS}.")
        return form.cleaned_data
