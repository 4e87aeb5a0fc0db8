"""What the optional stores share: knowing that the one at the URL is the one that has our data."""

import time
from abc import ABC, abstractmethod
from typing import ClassVar
from urllib.parse import urlsplit
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet

from lifecycle import clock, sql
from lifecycle.errors import StoreUnavailable
from lifecycle.ids import new_id
from lifecycle.keystore.models import Pin, StorePin

# Ordinary reads and writes rely on a confirmation for this long. An erasure never does.
_TRUSTED_SECONDS = 30
# One that took this long to fail is taken to be failing still, for that same time.
_SLOW_SECONDS = 2


class OptionalStore(ABC):
    """Before its first use, it is given a mark that the key store pins."""

    name: ClassVar[str]
    title: ClassVar[str]

    def __init__(self) -> None:
        self.confirmed_until: dict[str, float] = {}
        self._hanging: tuple[float, str] = (0, "")

    @property
    def setting(self) -> str:
        return f"VAK_{self.name.upper()}_URL"

    @property
    def url(self) -> str:
        return str(getattr(settings, f"{self.name.upper()}_URL"))

    @property
    def address(self) -> str:
        parts = urlsplit(self.url)
        return f"{parts.netloc.rpartition('@')[2]}{parts.path}".rstrip("/")

    @property
    def pins(self) -> QuerySet[StorePin]:
        return StorePin.objects.filter(store=self.name).order_by("first_used_at")

    @property
    def pin(self) -> StorePin | None:
        return self.pins.filter(retired_at=None).first()

    @property
    def is_deployed(self) -> bool:
        """Unsetting the URL doesn't take back what was written."""
        return bool(self.url) or self.pin is not None

    def ready(self) -> None:
        if time.monotonic() >= self.confirmed_until.get(self.url, 0):
            self.confirm()

    def confirm(self) -> None:
        """Refuse unless it answers and is the pinned one. If none is pinned, it becomes so."""
        self.confirmed_until.clear()
        if not self.url:
            raise self._not_ours(f"{self.title} has been used, but {self.setting} is not set.")
        started = time.monotonic()
        if started < self._hanging[0] and self.url == self._hanging[1]:
            raise self.silent("it timed out a moment ago")
        try:
            pin, install_id = self.pin or self._claim(), Pin.objects.get().install_id
            is_ours = self.has_mark(f"{install_id} {pin.id}", pin)
        except StoreUnavailable:
            if time.monotonic() - started > _SLOW_SECONDS:
                self._hanging = time.monotonic() + _TRUSTED_SECONDS, self.url
            raise
        if not is_ours:
            raise self._not_ours(
                f"{self.setting} doesn't lead to the {self.title} store that has Vak's data."
            )
        self.confirmed_until[self.url] = time.monotonic() + _TRUSTED_SECONDS

    def check(self) -> None:
        """Refuse unless it could be used. Looking doesn't make it deployed."""
        self.confirm() if self.pin else self.check_unclaimed()

    def check_unclaimed(self) -> None:
        """Refuse unless it answers and is free for this install. It writes nothing."""
        found = self.read_mark()
        if found and not found.startswith(str(Pin.objects.get().install_id)):
            raise StoreUnavailable(
                f"{self.setting} leads to the data of another install of Vak.",
                "Give this install a database or a prefix of its own.",
            )

    def has_mark(self, mark: str, pin: StorePin) -> bool:
        return self.read_mark() == mark

    @abstractmethod
    def read_mark(self) -> str | None: ...

    @abstractmethod
    def set_up(self, mark: str) -> None: ...

    def silent(self, cause: str) -> StoreUnavailable:
        """Give only an error's type or code: a driver's message may quote data or a password."""
        return StoreUnavailable(
            f"{self.title} isn't answering, or refused ({cause}).",
            f"Start it, or correct {self.setting} and its credentials. Vak retries by itself.",
        )

    def _claim(self) -> StorePin:
        install_id = Pin.objects.get().install_id
        with sql.locked(sql.Lock.STORE, UUID(int=0)):
            if pin := self.pin:
                return pin
            self.check_unclaimed()
            pin_id = new_id()
            self.set_up(f"{install_id} {pin_id}")
            return StorePin.objects.create(
                id=pin_id, store=self.name, address=self.address, first_used_at=clock.now()
            )

    def _not_ours(self, message: str) -> StoreUnavailable:
        return StoreUnavailable(
            message,
            f"Point {self.setting} at it again. If it is gone for good, an owner can run "
            f"`vak stores retire {self.name}`.",
        )
