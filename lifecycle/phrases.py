"""Wording shared by every surface."""

from datetime import UTC, datetime


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def size(number: int) -> str:
    """In units of 1,000, as quotas are typed."""
    power = min(4, (len(str(number)) - 1) // 3)
    return f"{number / 1000**power:,.1f} {' kMGT'[power]}B" if power else counted(number, "byte")


def money(micros: int, currency: str = "USD") -> str:
    """A single call can cost a small part of a cent."""
    return f"{micros / 10**6:,.{2 if micros >= 10**6 else 4}f} {currency}"


def listed(parts: list[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def timestamp(at: datetime | None) -> str | None:
    """As signed documents give a time."""
    return at.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ") if at else None
