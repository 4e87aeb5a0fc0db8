"""Tests run on a real PostgreSQL and a key store file, and commit for real."""

import os
import shutil
from contextlib import ExitStack
from datetime import timedelta

import pytest
from django.apps import apps
from django.conf import settings
from django.core.cache import cache
from django.db import connections, router, transaction

from lifecycle import clock
from lifecycle.journal.pinning import pin_together
from tests.support.company import Company
from tests.support.install import Install
from vak_project.server.install import prepare
from vak_project.server.postgres import Postgres


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """CI installs everything, so a skip there hides a hole."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"Skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def django_db_setup(django_db_blocker):
    try:
        with django_db_blocker.unblock():
            prepare()
            yield
            connections.close_all()
    finally:
        Postgres(settings.VAK_HOME).stop()
        shutil.rmtree(settings.VAK_HOME.path)


@pytest.fixture
def stores(django_db_setup):
    """Both databases, empty and pinned together."""
    for alias in connections:
        with transaction.atomic(using=alias), connections[alias].cursor() as cursor:
            for model in apps.get_models():
                framework = model._meta.app_label in ("auth", "contenttypes")
                if router.db_for_write(model) == alias and not framework:
                    cursor.execute(f"DELETE FROM {model._meta.db_table}")
    cache.clear()
    pin_together()


@pytest.fixture
def acme(stores):
    return Company("Acme")


@pytest.fixture
def rival(stores):
    """A second tenant."""
    return Company("Rival")


@pytest.fixture
def wait():
    """`wait(days=31)` moves the clock for the rest of the test."""
    with ExitStack() as shifts:
        yield lambda **span: shifts.enter_context(clock.shifted(timedelta(**span)))


@pytest.fixture(scope="session")
def _migrated_home(tmp_path_factory):
    template = Install(tmp_path_factory.mktemp("template") / "home")
    try:
        template.run("data", "keys", "public")
    finally:
        template.stop()
    return template.home


@pytest.fixture
def install(_migrated_home, tmp_path):
    """A separate install with no tenant yet, driven through the real `vak` command."""
    made = Install(tmp_path / "home")
    shutil.copytree(_migrated_home, made.home)
    yield made
    made.stop()
    shutil.rmtree(made.home, ignore_errors=True)
