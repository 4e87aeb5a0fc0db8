"""The store."""

import logging
from asyncio import to_thread
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import Any, Self

from langchain_core.runnables import ensure_config
from langgraph.store.base import (
    BaseStore,
    GetOp,
    IndexConfig,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    ensure_embeddings,
    get_text_at_path,
)

from vak_langgraph import wire
from vak_langgraph.connection import PERSON, Connection, VakError

_PAGE = 1000

logger = logging.getLogger(__name__)


class VakStore(BaseStore):
    """Keeps each item as a document of the agent whose token it has.

    An item is about the person that `person` gives for its namespace, or else about the running
    graph's `vak_person`.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        person: Callable[[tuple[str, ...]], str | None] = lambda namespace: None,
        index: IndexConfig | None = None,
        embedding_model: str = "langgraph",
        timeout: float = 60,
    ) -> None:
        self._connection, self._person = Connection(url, token, timeout), person
        self._embeddings = ensure_embeddings(index["embed"]) if index else None
        self._fields = (index or {}).get("fields") or ["$"]
        self._model = embedding_model

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return [*map(self._run, ops)]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await to_thread(self.batch, list(ops))

    def _run(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            return self._get(op)
        if isinstance(op, SearchOp):
            return self._search(op)
        if isinstance(op, ListNamespacesOp):
            return self._namespaces(op)
        if op.value is None:
            self._connection.call("store/delete", _name(op), dict)
        else:
            self._put(op, op.value)
        return None

    def _get(self, op: GetOp) -> Item | None:
        try:
            return Item(**_fields(self._connection.call("store/get", _name(op), wire.Item)))
        except VakError as error:
            if error.code == "no_item":
                return None
            raise

    def _put(self, op: PutOp, value: Mapping[str, Any]) -> None:
        person = self._person(op.namespace) or ensure_config()["configurable"].get(PERSON)
        body = _name(op) | {"value": dict(value), "person": None if person is None else str(person)}
        if self._embeddings and op.index is not False:
            paths = op.index or self._fields
            if texts := [text for path in paths for text in get_text_at_path(value, path)]:
                body |= self._embedded(self._embeddings.embed_documents(["\n".join(texts)])[0])
        if self._connection.call("store/put", body, wire.Item).status == "quarantined":
            logger.warning("Vak's screening holds a store item back until a steward releases it.")

    def _search(self, op: SearchOp) -> list[SearchItem]:
        stop = op.offset + op.limit
        body = {"prefix": op.namespace_prefix, "filter": op.filter or {}, "query": op.query}
        if self._embeddings and op.query:
            body |= self._embedded(self._embeddings.embed_query(op.query))
        found = self._connection.pages(
            "store/search", body | {"limit": min(stop, _PAGE)}, wire.Page[wire.Item]
        )
        return [
            SearchItem(**_fields(one), score=one.score) for one in islice(found, op.offset, stop)
        ]

    def _namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        conditions = op.match_conditions or ()
        start = next((tuple(one.path) for one in conditions if one.match_type == "prefix"), ())
        body = {"prefix": start[: (*start, "*").index("*")], "limit": _PAGE}
        every = self._connection.pages("store/namespaces", body, wire.Page[tuple[str, ...]])
        found = {one[: op.max_depth] for one in every if all(_fits(one, c) for c in conditions)}
        return sorted(found)[op.offset : op.offset + op.limit]

    def _embedded(self, vector: Iterable[float]) -> dict[str, Any]:
        return {"embedding": [*map(float, vector)], "embedding_model": self._model}


def _name(op: GetOp | PutOp) -> dict[str, Any]:
    return {"namespace": op.namespace, "key": op.key}


def _fields(item: wire.Item) -> dict[str, Any]:
    names = ("namespace", "key", "value", "created_at", "updated_at")
    return {name: getattr(item, name) for name in names}


def _fits(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    size = len(condition.path)
    end = namespace[:size] if condition.match_type == "prefix" else namespace[::-1][:size][::-1]
    return len(end) == size and all(
        wanted in ("*", label) for wanted, label in zip(condition.path, end, strict=True)
    )
