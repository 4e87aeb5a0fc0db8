"""The Retention & holds screen, and its settings."""


from django import forms
from django.contrib import messages
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from governance.holds import list_holds
from governance.retention.settings import MAX_SETTING_DAYS as MAX_DAYS
from governance.retention.settings import change_settings
from lifecycle.access.actor import Permission
from vak_project.console.holds import describe_holds
from vak_project.console.pages import Page
from vak_project.console.paging import sheet_of

_SAVED = "The retention settings were saved."


class RetentionForm(forms.Form):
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
        change_settings(**form.cleaned_data, actor=self.actor)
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
