"""Each condition that has an alert is brought about, and its metric moves.

In the soak, promtool also runs the rules over those very scrapes.
"""

import logging
import re
import shutil
from datetime import timedelta

import pytest
from django.db import connections
from django.test.utils import CaptureQueriesContext
from django_q.models import Schedule

from erasure.backups.destinations import provide_destination
from erasure.models import SubjectKind
from erasure.subjects import open_request
from lifecycle import clock
from lifecycle.access.install import SHELL
from lifecycle.connections import another, using
from lifecycle.journal.models import Install
from lifecycle.keystore.models import DataKey, DestinationKind
from reconciler import controls, tasks, upkeep
from reconciler.integrity import verify_integrity
from tests.deploy.scrapes import RULES, TOKEN, alert_names, check_firing, series
from tests.support.company import Api
from tests.support.factories import marker
from tests.support.install import ROOT
from vak_project.monitoring.traffic import meters


def scrape():
    answer = Api(TOKEN).get("/metrics")
    assert answer.status_code == 200
    return series(answer.text)


@pytest.fixture(autouse=True)
def _with_metrics(settings):
    settings.METRICS_TOKEN = TOKEN
    # A test that sets Django up again takes the handlers off.
    logging.getLogger("vak_project").addHandler(meters())


@pytest.fixture(params=["metrics", pytest.param("rules", marks=pytest.mark.soak)])
def fires(request, tmp_path):
    if request.param == "rules" and not shutil.which("promtool"):
        pytest.skip("promtool is not installed.")

    def fires(before, after, *alerts):
        assert set(alerts) <= set(alert_names())
        if request.param == "rules":
            check_firing(alerts, before, after, tmp_path)

    return fires


@pytest.fixture
def of(acme):
    return lambda name: f'vak_{name}{{tenant="{acme.id}"}}'


def test_metrics_are_off_until_there_is_a_token_and_take_no_other(acme, settings):
    for token in (None, "", TOKEN[:-1], acme.api("owner").token):
        assert Api(token).get("/metrics").status_code == 401
    settings.METRICS_TOKEN = ""
    for token in (None, " ", TOKEN):
        assert Api(token).get("/metrics").status_code == 404


def test_a_silent_worker(acme, heartbeat, wait, fires):
    tasks.start_ticking()
    heartbeat()
    before = scrape()
    assert max(before["vak_worker_delay_seconds"], before["vak_tick_age_seconds"]) < 60
    wait(minutes=6)
    after = scrape()
    assert after["vak_worker_delay_seconds"] > 300
    fires(before, after, "VakWorkerSilent")

    # A pool that hangs still has its scheduler, which goes on queueing.
    Schedule.objects.update(next_run=clock.now() + timedelta(hours=1))
    assert scrape()["vak_worker_delay_seconds"] == 0
    tasks.wake(acme.id)
    wait(minutes=15)
    after = scrape()
    assert min(after["vak_worker_delay_seconds"], after["vak_tick_age_seconds"]) > 1200
    heartbeat()
    after = scrape()
    assert after["vak_worker_delay_seconds"] == 0
    assert after["vak_tick_age_seconds"] < 60


def test_a_paused_reconciler_and_the_erasure_that_it_leaves_overdue(
    acme, rival, of, heartbeat, wait, fires
):
    before = scrape()
    controls.pause(actor=acme.owner)
    acme.approved(acme.talk("x"))
    assert [name for name in scrape() if "tenant=" in name] == [of("reconciler_paused")]
    wait(minutes=16)
    heartbeat()
    after = scrape()
    assert after[of("overdue_erasures")] == 1
    fires(before, after, "VakReconcilerPaused", "VakErasureOverdue")
    controls.resume(actor=acme.owner)
    heartbeat()
    assert [name for name in scrape() if "tenant=" in name] == []


def test_a_restore_that_pauses_expiry(acme, of, heartbeat, fires):
    heartbeat()
    before = scrape()
    Install.objects.update(ticks=0)
    acme.settle()
    after = scrape()
    assert after[of("expiry_paused")] == 1
    fires(before, after, "VakExpiryPaused")


def test_an_overdue_subject_request(acme, of, heartbeat, wait, fires):
    open_request(SubjectKind.ACCESS, "ana", "A letter", actor=acme.steward)
    before = scrape()
    assert of("overdue_subject_requests") not in before
    wait(days=33)
    heartbeat()
    after = scrape()
    assert after[of("overdue_subject_requests")] == 1
    fires(before, after, "VakSubjectRequestOverdue")


def test_a_failing_store(acme, of, redis, fires):
    acme.erase(acme.talk("first"))
    before = scrape()
    assert before['vak_store_up{store="redis"}'] == 1
    assert 'vak_store_up{store="s3"}' not in before
    redis.stop()
    assert acme.erase(acme.talk("second")).status == "failed"
    after = scrape()
    assert after['vak_store_up{store="redis"}'] == 0
    assert (after[of("failed_erasures")], after[of("failing_actions")]) == (1, 1)
    fires(before, after, "VakStoreDown", "VakActionsFailing")


@pytest.mark.parametrize(("alias", "store"), [("default", "postgres"), ("keys", "keystore")])
def test_without_a_database_it_is_alive_and_not_ready_and_says_which(acme, tmp_path, alias, store):
    gone = str(tmp_path / "gone" / "away")
    with another(alias, HOST=gone, NAME=gone[-60:]) as absent, using(absent):
        assert [Api(None).get(path).status_code for path in ("/livez", "/readyz")] == [200, 503]
        down = [name for name, value in scrape().items() if "store_up" in name and not value]
        assert down == [f'vak_store_up{{store="{store}"}}']
    assert Api(None).get("/readyz").status_code == 200


def test_a_missing_key(acme, of, fires):
    node_id, reads = acme.talk("x"), 'vak_damaged_reads_total{code="key_missing"}'
    before, key = scrape(), DataKey.objects.get(subject_id=node_id)
    DataKey.objects.filter(pk=key.pk).delete()
    assert acme.api().get(f"/v1/conversations/{node_id}/items").status_code == 500
    verify_integrity(10, actor=acme.owner)
    after = scrape()
    assert after[reads] == before[reads] + 1
    assert after[of("failed_sample")] == 1
    fires(before, after, "VakKeyMissing", "VakDataDamaged")
    verify_integrity(actor=acme.owner)
    assert [name for name in scrape() if "tenant=" in name] == [of("failed_full_check")]
    key.save()
    verify_integrity(actor=acme.owner)
    assert [name for name in scrape() if "tenant=" in name] == []


def test_a_stale_copy_of_the_key_store(acme, tmp_path, wait, fires):
    node_id, place = acme.talk("x"), tmp_path / "backups"
    destination = provide_destination(DestinationKind.BACKUP, str(place), actor=SHELL)
    stale = f'vak_key_copy_stale_seconds{{destination="{destination.id}"}}'
    upkeep.keep_keys_fresh()
    before = scrape()
    acme.talk("It has a new key.")
    assert before[stale] == 0 < scrape()[stale]
    upkeep.keep_keys_fresh()
    wait(minutes=11)
    assert scrape()[stale] == 0, "An old copy of a key store that hasn't changed is current."
    acme.api().delete(f"/v1/conversations/{node_id}")
    after = scrape()
    assert after[stale] > 600
    fires(before, after, "VakKeyCopyStale")
    upkeep.keep_keys_fresh()
    assert scrape()[stale] == 0
    place.rename(tmp_path / "unmounted")
    upkeep.keep_keys_fresh()
    assert scrape()[stale] > 0


def test_a_scrape_has_no_name_or_content_and_takes_the_same_queries_at_any_size(acme, request):
    def queries():
        with (
            CaptureQueriesContext(connections["default"]) as main,
            CaptureQueriesContext(connections["keys"]) as keys,
        ):
            scrape()
        return [one["sql"] for one in (*main, *keys)]

    few, secret = queries(), marker()
    for company in (acme, request.getfixturevalue("rival")):
        company.erase(company.talk(secret, person=secret))
        controls.pause(actor=company.owner)
    assert len(queries()) == len(few) < 20
    assert not re.search("lifecycle_(node|segment|auditrecord)", " ".join(few))
    assert not re.search(f"{secret}|acme|rival", Api(TOKEN).get("/metrics").text, re.IGNORECASE)


def test_each_rule_reads_a_metric_that_exists_and_has_its_runbook_entry(acme):
    served = re.findall(r"# TYPE (\w+)", Api(TOKEN).get("/metrics").text)
    assert set(re.findall(r"vak_\w+", RULES.read_text())) <= set(served)
    runbook = (ROOT / "docs" / "runbook.md").read_text()
    assert re.findall(r"### (Vak\w+)", runbook) == alert_names()
