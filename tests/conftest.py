"""Tests run on a real PostgreSQL and a key store file, and commit for real."""

import gc
import json
import os
import shutil
from contextlib import ExitStack
from datetime import timedelta

import pytest
from django.apps import apps
from django.conf import settings
from django.core.cache import cache
from django.db import connections, router, transaction
from django.utils.module_loading import import_string
from django_q.models import OrmQ

from lifecycle import clock
from lifecycle.journal.pinning import pin_together
from reconciler import tasks
from tests.support.company import Company, said
from tests.support.importing import imported
from tests.support.install import NO_SAMPLE, Install
from vak_project.server.install import prepare
from vak_project.server.postgres import Postgres

pytest_plugins = ["tests.support.stores"]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """CI installs everything, so a skip there hides a hole. The samples aren't ours to install."""
    report = yield
    if report.skipped and os.environ.get("CI") and NO_SAMPLE not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"Skipped in CI: {report.longrepr}"
    return report


def pytest_collection_finish():
    """Every module is loaded by now, and walking them all again and again slows each test."""
    gc.freeze()
    gc.set_threshold(20_000)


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
    shutil.rmtree(settings.VAK_HOME.quarantine, ignore_errors=True)
    shutil.rmtree(settings.VAK_HOME.objects)
    settings.VAK_HOME.objects.mkdir()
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


@pytest.fixture
def later(acme, wait):
    """`later(days=31)` moves the clock, and lets policy stage what is due and then commit it."""

    def later(**span):
        for step in (span, {"minutes": 11}):
            wait(**step)
            acme.settle()

    return later


@pytest.fixture
def load(acme, tmp_path):
    def load(*texts, **options):
        path = tmp_path / "chats.jsonl"
        path.write_text("\n".join(json.dumps({"messages": [said(t), said("more")]}) for t in texts))
        report = imported(acme, path, **options)
        assert report.problems == []
        return report.totals

    return load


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


@pytest.fixture
def heartbeat(stores):
    """Beat once, and run every task that is or becomes queued, as the worker would."""

    def beat():
        tasks.heartbeat()
        while queued := OrmQ.objects.order_by("id").first():
            task = queued.task
            queued.delete()
            import_string(task["func"])(*task["args"])

    return beat
