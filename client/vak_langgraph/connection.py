"""Calling Vak's API."""

import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import msgspec

from vak_langgraph.transport import Transport
from vak_langgraph.wire import Page

# The key of `configurable` that says whose turn it is.
PERSON = "vak_person"

T = TypeVar("T")


class VakError(Exception):
    """Vak refused a request."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(status, code, message)
        self.status, self.code, self.message = status, code, message

    def __str__(self) -> str:
        return f"{self.message} ({self.status} {self.code})"


class ThreadEnded(VakError):
    """A 404 or a 410: the thread was deleted or erased. Drop what the run had, and run it again."""


class _Problem(msgspec.Struct):
    code: str
    message: str


class _Refusal(msgspec.Struct):
    error: _Problem


def _plain(value: object) -> str:
    """A message's `text` is of a subclass of str."""
    if isinstance(value, str):
        return "".join(value)
    raise TypeError(f"A {type(value).__name__} can't be stored as JSON.")


_encode = msgspec.json.Encoder(enc_hook=_plain).encode


class Connection:
    """Safe to share between threads."""

    def __init__(self, url: str | None, token: str | None, timeout: float) -> None:
        url, token = url or os.environ.get("VAK_URL"), token or os.environ.get("VAK_TOKEN")
        if not (url and token):
            raise ValueError("Pass Vak's URL and an agent's token, or set VAK_URL and VAK_TOKEN.")
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self._transport = Transport(url, headers, timeout)
        self._base = self._transport.path.rstrip("/").removesuffix("/v1")

    def call(
        self,
        route: str,
        body: object,
        answer: type[T],
        meanwhile: Callable[[], object] | None = None,
    ) -> T:
        """POST the body, or GET if there is none. `meanwhile` is called while Vak works on it."""
        sent = None if body is None else _encode(body)
        status, data = self._transport.send(f"{self._base}/v1/{route}", sent, meanwhile)
        if status != 200:
            raise _refusal(status, data)
        return msgspec.json.decode(data, type=answer)

    def pages(self, route: str, body: Mapping[str, Any], answer: type[Page[T]]) -> Iterator[T]:
        after = None
        while True:
            page = self.call(route, {**body, "after": after}, answer)
            yield from page.data
            if not page.has_more:
                return
            after = page.last_id

    def close(self) -> None:
        self._transport.close()


def _refusal(status: int, body: bytes) -> VakError:
    """Only Vak's own word counts as an ending. A proxy's 404 must not pass for an empty thread."""
    try:
        problem = msgspec.json.decode(body, type=_Refusal).error
    except msgspec.DecodeError:
        return VakError(status, "not_vak", "The answer didn't come from Vak's API.")
    has_ended = problem.code in ("erased", "no_thread", "no_checkpoint", "not_found")
    return (ThreadEnded if has_ended else VakError)(status, problem.code, problem.message)
