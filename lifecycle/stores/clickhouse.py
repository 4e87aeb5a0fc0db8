"""ClickHouse, and the schema that analysts read. The SQL suits versions 18.16 and later."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from lifecycle.errors import StoreUnavailable
from lifecycle.stores.optional import OptionalStore

Query = Callable[..., list[tuple[Any, ...]]]

_COMMON = {
    "id": "UUID",
    "tenant_id": "UUID",
    "occurred_at": "DateTime('UTC')",
    "event": "String",
    "subject_kind": "String",
    "subject_id": "UUID",
    "space_id": "UUID",
    "agent_id": "UUID",
}
_MODEL = {"provider": "String", "model": "String"}
# A view for each kind of event, and the columns that it has besides the common ones.
VIEWS = {
    "activity": {"items": "UInt64", "bytes": "UInt64"},
    "cost": _MODEL
    | dict.fromkeys(("input_tokens", "output_tokens", "cost_micros"), "UInt64")
    | {"currency": "String"},
    "routing": _MODEL | {"outcome": "String", "duration_ms": "UInt64"},
    "lifecycle": dict.fromkeys(("role", "from_state", "to_state", "cause"), "String"),
}
COLUMNS = {**_COMMON, "kind": "String", **{n: t for own in VIEWS.values() for n, t in own.items()}}
# Everything that Vak creates and that can give an event back.
READABLE = ("events", *VIEWS)
_TABLES = (
    f"""events ({", ".join(f"{name} {kind}" for name, kind in COLUMNS.items())})
    ENGINE = ReplacingMergeTree() PARTITION BY toMonday(occurred_at)
    ORDER BY (tenant_id, occurred_at, id)""",
    "vak_fence (one UInt8, n UInt64) ENGINE = ReplacingMergeTree(n) ORDER BY one",
    "vak_store (mark String) ENGINE = MergeTree() ORDER BY mark",
)
_UNKNOWN_TABLE, _UNKNOWN_DATABASE = 60, 81


class Missing(StoreUnavailable):
    """The database, a table or a view isn't there."""


def create_views(query: Query) -> None:
    """FINAL folds an event that two relays sent at once, before a merge has."""
    for kind, own in VIEWS.items():
        query(
            f"CREATE VIEW IF NOT EXISTS {kind} AS SELECT {', '.join([*_COMMON, *own])} "
            f"FROM events FINAL WHERE kind = '{kind}'"
        )


def create_schema(query: Query) -> None:
    for table in _TABLES:
        query(f"CREATE TABLE IF NOT EXISTS {table}")
    create_views(query)


class ClickHouse(OptionalStore):
    name = "clickhouse"
    title = "ClickHouse"

    @contextmanager
    def session(self, database: str | None = None, seconds: int = 60) -> Iterator[Query]:
        driver, parts = import_module("clickhouse_driver"), urlsplit(self.url)
        timeouts = {"connect_timeout": "3", "send_receive_timeout": str(seconds)}
        options = urlencode(timeouts | dict(parse_qsl(parts.query)))
        url = parts._replace(path=f"/{database or self._database}", query=options).geturl()
        try:
            with driver.Client.from_url(url) as client:
                yield client.execute
        except (driver.errors.Error, OSError, EOFError) as error:
            code = getattr(error, "code", None)
            if code in (_UNKNOWN_TABLE, _UNKNOWN_DATABASE):
                raise Missing(
                    "ClickHouse lacks a table or a view of Vak's.",
                    "`vak doctor --repair` puts views back. Attach or rename back a table. If it "
                    "was dropped, an owner can run `vak stores retire clickhouse` to start anew.",
                ) from None
            raise self.silent(f"{type(error).__name__}{f' {code}' if code else ''}") from None

    def read_mark(self) -> str | None:
        """The newest, since the ids in marks are in order of time."""
        try:
            with self.session(seconds=5) as query:
                return str(query("SELECT max(mark) FROM vak_store")[0][0]) or None
        except Missing:
            return None

    def set_up(self, mark: str) -> None:
        try:
            with self.session() as query:
                create_schema(query)
        except Missing:
            with self.session("system") as query:
                quoted = self._database.replace("\\", "\\\\").replace("`", "\\`")
                query(f"CREATE DATABASE IF NOT EXISTS `{quoted}`")
            with self.session() as query:
                create_schema(query)
        with self.session() as query:
            query("INSERT INTO vak_store SELECT %(mark)s", {"mark": mark})

    @property
    def _database(self) -> str:
        return urlsplit(self.url).path.strip("/") or "vak"


CLICKHOUSE = ClickHouse()
