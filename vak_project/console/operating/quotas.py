"""Quotas in words, and setting them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from governance.quotas import list_quotas, parse_size, scope_of, set_quota
from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog.scopes import parse_scope
from lifecycle.tenants.models import Quota, QuotaClass
from vak_project.console.names import Named
from vak_project.console.operating.fields import place_field
from vak_project.console.operating.subjects import Subjects
from vak_project.console.pages import Page, errors_on

_LIMITS = ("soft", "hard")
_UNITS = {
    prefix + suffix: base**power
    for power, prefix in enumerate("KMGT", 1)
    for suffix, base in (("B", 1000), ("iB", 1024))
}


class QuotaRow(NamedTuple):
    quota: Quota
    place: Named

    @property
    def scope(self) -> str:
        return str(scope_of(self.quota))

    @property
    def limit(self) -> int:
        """The one that its gauge runs up to."""
        return (self.quota.soft if self.quota.hard is None else self.quota.hard) or 0


def describe_quotas(quotas: Sequence[Quota], actor: Actor) -> list[QuotaRow]:
    names = Subjects((quota.scope_id for quota in quotas), actor)
    return [QuotaRow(quota, names.subject(*scope_of(quota))) for quota in quotas]


def _as_typed(size: int | None) -> str:
    """In the largest unit that loses nothing, so that saving an untouched field changes nothing."""
    if not size:
        return "" if size is None else "0"
    exact = (f"{size // unit}{name}" for name, unit in reversed(_UNITS.items()) if not size % unit)
    return next(exact, str(size))


class QuotaForm(forms.Form):
    scope = forms.ChoiceField()
    data_class = forms.ChoiceField(label="Counts", choices=QuotaClass.choices)
    soft = forms.CharField(
        label="Soft quota",
        required=False,
        help_text="Such as 500MiB or 2GiB. Passing it sends operators and owners a notice.",
    )
    hard = forms.CharField(
        label="Hard quota",
        required=False,
        help_text="A write that would pass it is refused, and nothing stored is removed. The "
        "search index drops its oldest entries instead, which makes search slower.",
    )

    def __init__(self, actor: Actor, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["scope"] = place_field("For", actor)


class SetQuota(Page):
    needs = Permission.MANAGE_QUOTAS

    def get(self, request: HttpRequest) -> HttpResponse:
        scope = request.GET.get("scope", f"tenant:{self.actor.tenant_id}")
        data_class = request.GET.get("data_class", QuotaClass.STORED)
        initial = {"scope": scope, "data_class": data_class}
        for quota in list_quotas(actor=self.actor):
            if (str(scope_of(quota)), quota.data_class) == (scope, data_class):
                initial |= {name: _as_typed(getattr(quota, name)) for name in _LIMITS}
        return self._ask(QuotaForm(self.actor, initial=initial))

    def post(self, request: HttpRequest) -> HttpResponse:
        form = QuotaForm(self.actor, request.POST)
        if form.is_valid():
            with errors_on(form):
                return self._set(form.cleaned_data)
        return self._ask(form, 400)

    def _set(self, given: dict[str, Any]) -> HttpResponse:
        soft, hard = (parse_size(given[name] or None, name) for name in _LIMITS)
        scope, data_class = parse_scope(given["scope"], actor=self.actor), given["data_class"]
        set_quota(scope, soft=soft, hard=hard, data_class=QuotaClass(data_class), actor=self.actor)
        removed = soft is None and hard is None
        messages.success(self.request, "The quota is removed." if removed else "The quota is set.")
        return redirect(self._back())

    def _ask(self, form: QuotaForm, status: int = 200) -> HttpResponse:
        return self.show(
            "operating/quota.html", status, title="Set a quota", form=form, back=self._back()
        )

    def _back(self) -> str:
        return self.way_back(reverse("admin:storage"))
