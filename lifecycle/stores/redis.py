"""Redis. It holds ciphertext and counters, and nothing in it is ever relied on."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any, TypeVar
from uuid import UUID

from lifecycle import jsontext
from lifecycle.errors import StoreUnavailable
from lifecycle.keystore.models import Pin, StorePin
from lifecycle.stores.optional import OptionalStore

CHANNEL = "vak:events"
_TIMEOUT_SECONDS = 1
# After a failure, requests do without it for this long, so that they don't each wait.
_REST_SECONDS = 5

Result = TypeVar("Result")


@cache
def _client(url: str) -> Any:
    return import_module("redis").Redis.from_url(
        url, socket_timeout=_TIMEOUT_SECONDS, socket_connect_timeout=_TIMEOUT_SECONDS, protocol=2
    )


def key_of(tenant_id: UUID, name: str) -> str:
    return f"vak:{tenant_id.hex}:{name}"


class Redis(OptionalStore):
    name = "redis"
    title = "Redis"
    rests_until = 0.0

    @contextmanager
    def session(self) -> Iterator[Any]:
        try:
            yield _client(self.url)
        except (import_module("redis").RedisError, OSError) as error:
            raise self.silent(type(error).__name__) from None

    def attempt(self, use: Callable[[Any], Result]) -> Result | None:
        """None if it is off or failing."""
        if not self.url or time.monotonic() < self.rests_until:
            return None
        try:
            self.ready()
            with self.session() as client:
                return use(client)
        except StoreUnavailable:
            self.rests_until = time.monotonic() + _REST_SECONDS
            return None

    def has_mark(self, mark: str, pin: StorePin) -> bool:
        """A restart may empty it, mark and all. At the same address it is still the same one."""
        if super().has_mark(mark, pin):
            if pin.address != self.address:
                self.pins.filter(pk=pin.id).update(address=self.address)
            return True
        if pin.address == self.address:
            self.set_up(mark)
        return pin.address == self.address

    @property
    def address(self) -> str:
        with self.session() as client:
            given = client.get_connection_kwargs()
        place = given.get("path") or f"{given['host']}:{given.get('port', 6379)}"
        return f"{place}/{given.get('db', 0)}"

    def read_mark(self) -> str | None:
        with self.session() as client:
            mark: bytes | None = client.get(_mark_key())
        return mark.decode() if mark else None

    def set_up(self, mark: str) -> None:
        with self.session() as client:
            client.set(_mark_key(), mark)


REDIS = Redis()


def publish(client: Any, event: str, tenant_id: UUID, **more: object) -> None:
    client.publish(CHANNEL, jsontext.encode({"type": event, "tenant": tenant_id, **more}))


def _mark_key() -> str:
    return f"vak:install:{Pin.objects.get().install_id.hex}"
