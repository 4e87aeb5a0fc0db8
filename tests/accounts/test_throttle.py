from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import pytest
from django.core.cache import cache
from django.db import connections

from lifecycle.access.models import Throttle
from tests.accounts.steps import everything_stored, place_of, sign_in


def behind(*addresses):
    return {"X-Forwarded-For": ", ".join(addresses)}


def test_counts_are_in_the_database_name_nobody_and_end(acme, email, later):
    for _ in range(5):
        sign_in(email, "wrong")
        sign_in("nobody@acme.example", "wrong")
    assert place_of(sign_in(email)) is None
    stored, plain_hash = everything_stored(), sha256(f"login:{email}".encode()).hexdigest()
    assert Throttle.objects.exists()
    assert [one for one in ("nobody@", "127.0.0.1", plain_hash) if one in stored] == []
    later(minutes=6)
    assert not Throttle.objects.exists()
    assert place_of(sign_in(email))


@pytest.mark.parametrize("proxies", [0, 1])
def test_only_a_trusted_proxy_tells_clients_apart(email, settings, proxies):
    settings.ALLAUTH_TRUSTED_PROXY_COUNT = proxies
    for n in range(10):
        sign_in(f"{n}@acme.example", "wrong", **behind(f"198.51.100.{n}", "192.0.2.1"))
    assert place_of(sign_in(email, **behind("192.0.2.1"))) is None
    assert bool(place_of(sign_in(email, **behind("192.0.2.2")))) == bool(proxies)


def test_a_request_that_skipped_a_proxy_still_signs_in(email, settings):
    settings.ALLAUTH_TRUSTED_PROXY_COUNT = 2
    assert place_of(sign_in(email, **behind("192.0.2.1")))


def test_of_several_connections_one_claims_a_code(stores):
    def claim(_):
        try:
            return cache.add("a code", "used")
        finally:
            connections.close_all()

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(claim, range(4))) == [False, False, False, True]
