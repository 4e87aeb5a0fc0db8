"""Fixtures that switch the optional stores on, each in a place that no other test uses."""

import os
from itertools import count

import pytest

from benchmarks import daemons
from lifecycle.stores.redis import REDIS
from reconciler.doctor import OPTIONAL
from tests.support.receivers import Receiver

_numbers = count()


def _for_the_session(kind):
    @pytest.fixture(scope="session")
    def daemon(tmp_path_factory):
        try:
            made = kind(tmp_path_factory.mktemp(kind.program))
        except daemons.NotInstalled as error:
            pytest.skip(str(error))
        yield made
        made.stop()

    return daemon


_redis, _clickhouse, _s3 = map(_for_the_session, (daemons.Redis, daemons.ClickHouse, daemons.S3))


@pytest.fixture
def _forgetting():
    yield
    REDIS.rests_until = 0
    for store in OPTIONAL.values():
        store.confirmed_until.clear()


@pytest.fixture
def redis(_redis, _forgetting, settings):
    settings.REDIS_URL = _redis.start().url()
    with _redis.client() as client:
        client.flushall()
    return _redis


@pytest.fixture
def clickhouse(_clickhouse, _forgetting, settings):
    _clickhouse.database = f"vak{next(_numbers)}"
    settings.CLICKHOUSE_URL = _clickhouse.start().url()
    return _clickhouse


@pytest.fixture
def s3(_s3, _forgetting, settings, monkeypatch):
    """In the versioned bucket."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in _s3.start().environment.items():
        monkeypatch.setenv(name, value)
    _s3.bucket, _s3.prefix = "versioned", f"vak{next(_numbers)}/"
    settings.S3_URL = _s3.url()
    return _s3


@pytest.fixture
def every_store(redis, clickhouse, s3):
    return {"redis": redis, "clickhouse": clickhouse, "s3": s3}


@pytest.fixture
def receiver(settings):
    """A webhook receiver on loopback, which the operator has allowed."""
    with Receiver() as made:
        settings.WEBHOOK_ALLOW = made.networks
        yield made
