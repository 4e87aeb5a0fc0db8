"""Setting and removing a quota."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from governance.quotas import list_quotas, parse_size, scope_of, set_quota
from lifecycle.access.actor import Permission
from lifecycle.catalog.scopes import ScopeKind
from lifecycle.tenants.models import QuotaClass
from vak_project.console.asking import Ask, Question
from vak_project.console.picking import Picker

_PLACES = (ScopeKind.TENANT, ScopeKind.SPACE, ScopeKind.AGENT)
_LIMITS = ("soft", "hard")
_UNITS = {
    prefix + suffix: base**power
    for power, prefix in enumerate("KMGT", 1)
    for suffix, base in (("B", 1000), ("iB", 1024))
}


def _as_typed(size: int | None) -> str:
    """In the largest unit that loses nothing, so that saving an untouched field changes nothing."""
    if not size:
        return "" if size is None else "0"
    exact = (f"{size // unit}{name}" for name, unit in reversed(_UNITS.items()) if not size % unit)
    return next(exact, str(size))


class QuotaForm(Picker):
    data_class = forms.ChoiceField(label="Counts", choices=QuotaClass.choices)
    soft = forms.CharField(
        label="Soft quota",
        required=False,
        help_text="Passing it sends operators and owners a notice.",
    )
    hard = forms.CharField(
        label="Hard quota",
        required=False,
        help_text="A write that would pass it is refused, and nothing stored is removed. The "
        "search index drops its oldest entries instead, which makes search slower.",
    )


class SetQuota(Ask):
    needs = Permission.MANAGE_QUOTAS

    def question(self) -> Question:
        return Question(
            "Set a quota",
            "This replaces the limits that are there now. Leave both empty to remove the quota. "
            "Write a size like 500MB or 2GB.",
            "Save the quota",
            self.way_back(reverse("admin:storage")),
        )

    def make_form(self, **options: Any) -> QuotaForm:
        return QuotaForm(actor=self.actor, kinds=_PLACES, **options)

    def initial(self) -> dict[str, Any]:
        scope = self.request.GET.get("scope")
        data_class = self.request.GET.get("data_class", QuotaClass.STORED)
        initial = {"covers": scope, "data_class": data_class}
        for quota in list_quotas(actor=self.actor):
            if (str(scope_of(quota)), quota.data_class) == (scope, data_class):
                initial |= {name: _as_typed(getattr(quota, name)) for name in _LIMITS}
        return initial

    def submit(self, given: dict[str, Any]) -> HttpResponse:
        soft, hard = (parse_size(given[name] or None, name) for name in _LIMITS)
        data_class = QuotaClass(given["data_class"])
        set_quota(given["target"], soft=soft, hard=hard, data_class=data_class, actor=self.actor)
        removed = soft is None and hard is None
        messages.success(self.request, "The quota is removed." if removed else "The quota is set.")
        return redirect(self.question().back)
