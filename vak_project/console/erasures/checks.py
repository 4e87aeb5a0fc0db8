"""What each store said of an erasure, at the time and since, and what restore drills found."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from erasure.models import SETTLED, ErasureRequest, Recheck, StoreStatus
from erasure.stores import in_order, own_stores, title_of
from erasure.stores.webhooks import REQUIRED
from lifecycle import jsontext
from lifecycle.access.actor import Actor, Permission
from lifecycle.jsontext import Json
from reconciler.rechecks import list_rechecks
from vak_project.console.names import Who
from vak_project.console.operating.subjects import Subjects
from vak_project.pages.paging import Sheet, sheet_of

_RECHECKS_A_PAGE = 5


class StoreLine(NamedTuple):
    name: str
    # None until it has been checked.
    status: StoreStatus | None = None
    detail: str = ""
    checked_at: datetime | str | None = None
    # None where it wasn't counted, as in an old receipt.
    removed: int | None = None

    @property
    def title(self) -> str:
        return title_of(self.name)


class RecheckRow(NamedTuple):
    recheck: Recheck
    who: Who
    stores: list[StoreLine]
    # The signed result of a restore drill, which asks no store.
    drill: Json | None

    @property
    def unsettled(self) -> list[str]:
        return [one.title for one in self.stores if one.status not in SETTLED]


def store_lines(stores: Mapping[str, Json]) -> list[StoreLine]:
    """From the `stores` of a signed file."""
    return [_line(name, stores[name]) for name in sorted(stores, key=in_order)]


def lines_so_far(request: ErasureRequest) -> list[StoreLine]:
    checks = request.checks.values("store", "status", "detail", "checked_at", "count")
    found = store_lines({one["store"]: dict(one) for one in checks})
    return found or [StoreLine(store.name) for store in own_stores(request) if not store.absence()]


def later_checks(request_id: UUID, page: str | None, actor: Actor) -> dict[str, object]:
    """Nothing for a role that can't verify a receipt again."""
    if not actor.can(Permission.OVERSEE):
        return {}
    found = list_rechecks(request_id, actor=actor)
    sheet = sheet_of(found, page, _RECHECKS_A_PAGE)
    rows = _rows(sheet.rows, actor)
    return {
        "rechecks": Sheet(rows, sheet.number, sheet.skipped, sheet.has_next, sheet.total),
        "last_recheck": found.filter(is_drill=False).first(),
        "last_drill": next(iter(_rows(list(found.filter(is_drill=True)[:1]), actor)), None),
    }


def _rows(rechecks: list[Recheck], actor: Actor) -> list[RecheckRow]:
    found = [jsontext.decode(one.signed)["receipt"] for one in rechecks]
    askers = [_asker(one["requested"]) for one in found]
    names = Subjects((asker[0] for asker in askers), actor)
    return [
        RecheckRow(recheck, names.who(*asker), [], result)
        if recheck.is_drill
        else RecheckRow(recheck, names.who(*asker), store_lines(result["stores"]), None)
        for recheck, result, asker in zip(rechecks, found, askers, strict=True)
    ]


def _line(name: str, check: Json) -> StoreLine:
    status = StoreStatus(check["status"])
    # A webhook's count is of messages. What it removed, only it knows.
    is_counted = status != StoreStatus.NOT_APPLICABLE and not name.startswith(REQUIRED)
    removed = check.get("count") if is_counted else None
    return StoreLine(name, status, check["detail"], check["checked_at"], removed)


def _asker(act: Json) -> tuple[UUID | None, str, str]:
    return UUID(act["by"]) if act["by"] else None, act["role"], act["via"]
