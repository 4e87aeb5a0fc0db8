"""The Storage screen: what takes the room, and how that has grown."""

from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from governance.quotas import list_quotas
from governance.retention.telemetry import telemetry_use
from governance.storage import Share, growth, storage
from lifecycle import clock
from lifecycle.access.actor import Permission
from lifecycle.catalog.kinds import CONTENT, DOCUMENTS, Kind, nouns
from lifecycle.catalog.listing import usage
from lifecycle.stores.redis import REDIS
from lifecycle.tenants.directory import list_agents, list_spaces
from vak_project.console import names
from vak_project.console.lens import By
from vak_project.console.operating.charts import chart_of
from vak_project.console.operating.quotas import describe_quotas
from vak_project.console.operating.rates import rate_rows
from vak_project.console.operating.totals import LIBRARY, total_of, totals_by
from vak_project.console.pages import Page

_CHARTED = timedelta(days=90)


class Storage(Page):
    shows_tallies = True
    needs = Permission.OVERSEE
    narrows_by = By.BOTH

    def get(self, request: HttpRequest) -> HttpResponse:
        actor, scope, since = self.actor, self.lens.scope, self.lens.since
        measured = storage(scope, since, actor=actor)
        stored = usage(actor=actor, scope=scope, active_since=since)
        days = growth(scope, since or clock.now() - _CHARTED, actor=actor)
        nodes, parts = list(measured.largest), measured.shares
        spaces, agents = list_spaces(actor=actor), list_agents(actor=actor)
        ids = {
            "space": dict(spaces.values_list("name", "id")),
            "agent": dict(agents.values_list("name", "id")),
        }
        titled = names.nodes([node.id for node in nodes], actor)
        return self.show(
            "operating/storage.html",
            title="Storage",
            usage=stored,
            conversations=total_of(stored, Kind.CONVERSATION),
            bundles=total_of(stored, Kind.EXPORT),
            documents=total_of(stored, *DOCUMENTS),
            library=total_of(stored, *LIBRARY),
            measured=measured,
            has_redis=bool(REDIS.url),
            chart=chart_of(days, lambda one: (one.day, one.bytes)),
            quotas=describe_quotas(list_quotas(actor=actor), actor),
            telemetry=telemetry_use(actor=actor),
            rates=rate_rows(actor),
            default_rate=settings.RATE_LIMIT,
            places={
                kind: sorted(totals_by(kind, places, parts), key=lambda row: -row.total.bytes)
                for kind, places in (
                    ("space", spaces.filter(self.lens.places("id"))),
                    ("agent", agents.filter(self.lens.places())),
                )
            },
            shares=[(one, _list_behind(one, ids)) for one in parts if one.kind in CONTENT],
            largest=[(node, titled[node.id]) for node in nodes],
        )


def _list_behind(share: Share, ids: dict[str, dict[str, UUID]]) -> names.Named:
    place = {
        "workspace": ids["space"].get(share.space or ""),
        "agent": ids["agent"].get(share.agent or ""),
    }
    found = names.list_of(share.kind, status="stored", **{k: v for k, v in place.items() if v})
    return found._replace(label=nouns(share.kind).capitalize())
