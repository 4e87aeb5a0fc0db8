"""Which addresses a webhook may have, and posting to one."""

import socket
import ssl
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple
from urllib.parse import urlsplit

from django.conf import settings

from lifecycle.errors import InvalidInput
from lifecycle.jsontext import check_text

LONGEST_URL = 2000
TIMEOUT_SECONDS = 10
_NAT64 = ip_network("64:ff9b::/96")

Address = IPv4Address | IPv6Address


class Target(NamedTuple):
    is_tls: bool
    host: str
    port: int
    path: str


def _refusal(message: str, code: str | None = None) -> InvalidInput:
    return InvalidInput(message, code=code, param="url")


def parse_target(url: str) -> Target:
    url = check_text(url, "url", LONGEST_URL)
    try:
        parts = urlsplit(url)
        port, host = parts.port, (parts.hostname or "").encode("idna").decode()
    except ValueError:
        raise _refusal("That is not a URL.") from None
    path = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    if parts.scheme not in ("http", "https") or not host or parts.username is not None:
        raise _refusal("Write a URL like https://example.com/hooks, with no user or password.")
    if not all("!" <= one <= "~" for one in host + path):
        raise _refusal("Percent-encode spaces, and anything in the path that isn't ASCII.")
    is_tls = parts.scheme == "https"
    return Target(is_tls, host, port or (443 if is_tls else 80), path)


def check_address(address: Address, *, is_tls: bool) -> None:
    """A tenant must not be able to make Vak call into the network that it runs in."""
    if isinstance(address, IPv6Address):
        carried = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or carried or address
    if any(address in network for network in settings.WEBHOOK_ALLOW):
        return
    is_special = address.is_multicast or address.is_reserved
    if not address.is_global or is_special or getattr(address, "is_site_local", False):
        raise _refusal(
            "That address is private or link-local. An operator can allow it with "
            "VAK_WEBHOOK_ALLOW.",
            "private_target",
        )
    if not is_tls:
        raise _refusal("A public address needs https.", "insecure_target")


def addresses_of(target: Target) -> list[str]:
    """Look the host up, and refuse it if any of its addresses is refused."""
    try:
        found = socket.getaddrinfo(target.host, target.port, type=socket.SOCK_STREAM)
    except OSError:
        raise _refusal("That host's name can't be resolved.", "unknown_host") from None
    addresses = [str(one[4][0]) for one in found]
    for one in addresses:
        check_address(ip_address(one), is_tls=target.is_tls)
    return addresses


def post(url: str, headers: Mapping[str, str], body: bytes) -> int:
    """Give the status. It connects to the very address that it checked, and follows no redirect."""
    target = parse_target(url)
    with _connected(addresses_of(target), target.port) as plain, _cut_off_in_time(plain):
        connection = HTTPConnection(target.host, target.port)
        connection.default_port = 443 if target.is_tls else 80
        tls = ssl.create_default_context() if target.is_tls else None
        connection.sock = tls.wrap_socket(plain, server_hostname=target.host) if tls else plain
        with closing(connection):
            connection.request("POST", target.path, body, headers)
            with connection.getresponse() as response:
                return response.status


def _connected(addresses: list[str], port: int) -> socket.socket:
    for address in addresses[:-1][:2]:
        with suppress(OSError):
            return socket.create_connection((address, port), TIMEOUT_SECONDS / 3)
    return socket.create_connection((addresses[-1], port), TIMEOUT_SECONDS)


@contextmanager
def _cut_off_in_time(connection: socket.socket) -> Iterator[None]:
    """A socket's own timeout starts again with each byte."""

    def cut() -> None:
        with suppress(OSError):
            handle.shutdown(socket.SHUT_RDWR)

    connection.settimeout(TIMEOUT_SECONDS)
    with connection.dup() as handle:
        timer = threading.Timer(TIMEOUT_SECONDS, cut)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
