"""Reading settings from the environment, with an error that names the one at fault."""

import os
from ipaddress import IPv4Network, IPv6Network, ip_network
from urllib.parse import parse_qsl, urlsplit

from django.core.exceptions import ImproperlyConfigured


def number(name: str, *, least: int = 0) -> int | None:
    text = os.environ.get(name, "").strip()
    if text and not (text.isdecimal() and least <= int(text) <= 10**9):
        raise ImproperlyConfigured(f"{name} must be a whole number, {least} or more.")
    return int(text) if text else None


def days(name: str) -> int | None:
    value = number(name)
    if value and value > 36_500:
        raise ImproperlyConfigured(f"{name} may be at most 36500.")
    return value


def url(name: str, example: str, *more_schemes: str) -> str:
    text = os.environ.get(name, "").strip()
    try:
        parts = urlsplit(text)
        has_place = (parts.hostname and parts.port != 0) or parts.scheme == "unix"
        is_right = has_place and parts.scheme in (urlsplit(example).scheme, *more_schemes)
    except ValueError:
        is_right = False
    if text and not is_right:
        raise ImproperlyConfigured(f"{name} must look like {example}.")
    return text


def redis_url(name: str) -> str:
    """The client would take any other option for one of its own, and fail on each request."""
    text = url(name, "redis://host:6379/0", "rediss", "unix")
    for option, _ in parse_qsl(urlsplit(text).query):
        if not (option.startswith("ssl_") or option in ("db", "username", "password")):
            raise ImproperlyConfigured(
                f"{name} takes only db, username, password and ssl_ options."
            )
    return text


def networks(name: str) -> list[IPv4Network | IPv6Network]:
    try:
        return [ip_network(one) for one in os.environ.get(name, "").replace(",", " ").split()]
    except ValueError:
        raise ImproperlyConfigured(
            f"{name} must list addresses or networks, like 10.1.0.0/16,127.0.0.1."
        ) from None
