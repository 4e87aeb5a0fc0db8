"""Reading settings from the environment, with an error that names the one at fault."""

import os
from email.utils import parseaddr
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Any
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


def choice(name: str, *choices: str) -> str:
    """The first is the default."""
    text = os.environ.get(name, "").strip().lower() or choices[0]
    if text not in choices:
        raise ImproperlyConfigured(f"{name} must be {' or '.join(choices)}.")
    return text


def token(name: str) -> str:
    text = os.environ.get(name, "").strip()
    if text and not (len(text) >= 16 and text.isascii() and text.isprintable()):
        raise ImproperlyConfigured(f"{name} must have 16 or more ASCII characters.")
    return text


def has_tls_proxy(public_url: str) -> bool:
    is_set = choice("VAK_TLS_PROXY", "0", "1") == "1"
    if is_set and not public_url.startswith("https://"):
        raise ImproperlyConfigured("VAK_TLS_PROXY needs a VAK_URL that starts with https://.")
    return is_set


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


def mail() -> tuple[str, str]:
    """The mail server and the sender."""
    server = url("VAK_SMTP_URL", "smtp://user:password@host:587", "smtps", "smtp+insecure")
    if not server:
        return "", ""
    _needed("VAK_URL", "VAK_SMTP_URL")
    sender = _needed("VAK_MAIL_FROM", "VAK_SMTP_URL")
    if "@" not in parseaddr(sender)[1] or not sender.isprintable():
        raise ImproperlyConfigured("VAK_MAIL_FROM must look like Vak <vak@example.com>.")
    return server, sender


def provider() -> dict[str, Any] | None:
    """The OpenID Connect provider, as allauth takes it."""
    if not (issuer := url("VAK_OIDC_ISSUER", "https://id.example.com", "http")):
        return None
    parts = urlsplit(issuer)
    # Nothing but TLS says that a token is the provider's.
    if parts.scheme == "http" and parts.hostname not in ("127.0.0.1", "localhost", "::1"):
        raise ImproperlyConfigured("VAK_OIDC_ISSUER must use https, except on loopback.")
    return {
        "provider_id": "oidc",
        "name": os.environ.get("VAK_OIDC_NAME", "").strip() or parts.hostname,
        "client_id": _needed("VAK_OIDC_CLIENT_ID", "VAK_OIDC_ISSUER"),
        "secret": _needed("VAK_OIDC_CLIENT_SECRET", "VAK_OIDC_ISSUER"),
        "settings": {
            "server_url": issuer.rstrip("/"),
            "scope": ["openid", "email"],
            "oauth_pkce_enabled": True,
        },
    }


def _needed(name: str, by: str) -> str:
    if text := os.environ.get(name, "").strip():
        return text
    raise ImproperlyConfigured(f"{by} needs {name} too.")
