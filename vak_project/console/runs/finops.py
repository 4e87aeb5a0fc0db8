"""FinOps, and the ledgers that its figures lead to."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime, time, timedelta
from typing import NamedTuple

from django import forms
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from lifecycle import clock
from lifecycle.access.actor import Permission
from lifecycle.errors import InvalidInput, NotFound
from lifecycle.ledgers.entries import list_entries
from lifecycle.ledgers.models import Ledger
from lifecycle.ledgers.spending import DAYS, By, Spent, spending
from lifecycle.runs.models import Run
from lifecycle.tenants.directory import list_agents
from vak_project.console import lens
from vak_project.console.names import Directory, Named, short_id
from vak_project.console.operating.charts import chart_of
from vak_project.console.pages import Page
from vak_project.console.tables import Facet, Table, by_agent
from vak_project.pages.paging import uncounted_sheet

_SHOWN = 15


class Spender(forms.Form):
    agent = forms.CharField(required=False, empty_value=None)


class Line(NamedTuple):
    named: Named
    spent: Spent
    # A percentage of the largest in its currency, as text that no locale rewrites.
    share: str


def _valid(form: forms.Form) -> dict[str, object]:
    if not form.is_valid():
        raise InvalidInput(f"That is no `{min(form.errors)}`.")
    return {name: value for name, value in form.cleaned_data.items() if value}


def _weigher(rows: list[Spent]) -> Callable[[Spent], int]:
    """By cost, or by tokens where no cost was reported."""
    if any(one.cost_micros for one in rows):
        return lambda one: one.cost_micros
    return lambda one: one.input_tokens + one.output_tokens


def _lines(rows: list[Spent], name: Callable[[Spent], Named]) -> list[Line]:
    weigh = _weigher(rows)
    most = {
        one.currency: max(weigh(other) for other in rows if other.currency == one.currency)
        for one in rows
    }
    return [
        Line(name(one), one, f"{100 * weigh(one) / (most[one.currency] or 1):.1f}%") for one in rows
    ]


class FinOps(Page):
    needs = Permission.OVERSEE
    narrows_by, usual_time = lens.By.BOTH, f"{DAYS}d"

    def get(self, request: HttpRequest) -> HttpResponse:
        _valid(spender := Spender(request.GET))
        days, agent = self.lens.days or DAYS, spender.cleaned_data["agent"]
        space = self.lens.query.get("workspace")
        by = {
            one: spending(one, days, agent, space=space, limit=_SHOWN, actor=self.actor)
            for one in By
        }
        known, tasks = (
            Directory(one.of for one in by[By.AGENT]),
            dict(
                Run.objects.filter(pk__in=[one.of for one in by[By.RUN]]).values_list("id", "task")
            ),
        )
        within = {"time": self.lens.time} | ({"agent": agent} if agent else {})

        def entries(label: str, **more: object) -> Named:
            return Named(label, reverse("admin:ledger", args=[Ledger.COST], query=within | more))

        groups: dict[str, tuple[By, Callable[[Spent], Named]]] = {
            "Agent": (
                By.AGENT,
                lambda one: (
                    entries(known.name(one.of), agent=one.of) if one.of else Named("No agent")
                ),
            ),
            "Model": (
                By.MODEL,
                lambda one: entries(one.of, model=one.of) if one.of else Named("Not named"),
            ),
            "Run": (
                By.RUN,
                lambda one: Named(
                    f"{tasks.get(one.of, 'Run')} {short_id(one.of)}",
                    reverse("admin:run", args=[one.of]),
                ),
            ),
        }
        return self.show(
            "ledgers/finops.html",
            title="FinOps",
            agent=agent,
            agents=list_agents(actor=self.actor),
            all_entries=entries(""),
            currencies=[
                _in_currency(by[By.DAY], one)
                for one in sorted({row.currency for row in by[By.DAY]})
            ],
            groups={heading: _lines(by[which], name) for heading, (which, name) in groups.items()},
            shown=_SHOWN,
        )


def _in_currency(days: list[Spent], currency: str) -> dict[str, object]:
    own = [one for one in days if one.currency == currency]
    weigh = _weigher(own)
    return {
        "total": Spent(None, currency, *map(sum, zip(*(one[2:] for one in own), strict=True))),
        "chart": chart_of(own, lambda one: (one.of, weigh(one))),
    }


class EntryFilter(forms.Form):
    agent = forms.CharField(required=False)
    model = forms.CharField(required=False)
    run = forms.UUIDField(required=False)
    day = forms.DateField(required=False)


class Entries(Table):
    needs = Permission.OVERSEE
    narrows_by = lens.By.BOTH
    searches, searches_for = ("event", "provider", "model", "run_id"), "An event, a model or a run"
    sorts = {
        "at": "-at",
        "in": "-input_tokens",
        "out": "-output_tokens",
        "cost": "-cost_micros",
        "took": "-duration_ms",
    }

    def facets(self) -> Mapping[str, Facet]:
        return {"of": by_agent(self.actor)}

    def get(self, request: HttpRequest, ledger: str) -> HttpResponse:
        if ledger not in Ledger.values:
            raise NotFound("There is no such ledger.")
        is_narrowed, given = bool(_valid(form := EntryFilter(request.GET))), form.cleaned_data
        since = until = None
        if first := given["day"]:
            since = min(datetime.combine(first, time(), UTC), clock.now() + timedelta(1))
            until = since + timedelta(1)
        found = list_entries(
            ledger, given["agent"], given["run"], since, until, given["model"], actor=self.actor
        ).filter(self.lens.rows("at"))
        return self.show(
            "ledgers/entries.html",
            title=f"{ledger.capitalize()} ledger",
            ledger=ledger,
            is_narrowed=is_narrowed,
            sheet=uncounted_sheet(self.arranged(found), self.page),
        )
