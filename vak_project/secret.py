"""Django's SECRET_KEY, which signs sessions and queued tasks."""

from collections.abc import Iterator
from importlib import import_module


class SigningSecret:
    """It comes from the root key, so every machine has the same one.

    Django and the queue read the setting before there is a root key, so it is worked out on use.
    """

    def __str__(self) -> str:
        return str(import_module("lifecycle.access.sealing").signing_secret())

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        return len(str(self))

    def __iter__(self) -> Iterator[str]:
        return iter(str(self))

    def startswith(self, prefix: str) -> bool:
        return str(self).startswith(prefix)
