import json
import random
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta

import pytest
from django.conf import settings
from django.db import connection

from erasure.models import Receipt
from lifecycle import clock
from lifecycle.conversations.models import Segment
from lifecycle.ids import new_id
from lifecycle.keystore import database
from lifecycle.keystore.destruction import Destruction
from lifecycle.keystore.keys import KeySpec, provide_keys
from lifecycle.keystore.models import DataKey, IndexKey, KeyPurpose, Stone
from lifecycle.keystore.root import TenantKeys
from lifecycle.search.index import Fingerprinter, replace_index_key
from lifecycle.search.models import SearchEntry
from reconciler.actions import ActionKind
from reconciler.controls import pause
from reconciler.health import data_health
from reconciler.tick import tick
from tests.support.files import found_in_files


@pytest.mark.parametrize("number", [2000, pytest.param(50_000, marks=pytest.mark.soak)])
def test_no_destroyed_key_is_left_in_any_file(acme, number):
    """Keys are made and destroyed in turns, so that pages split and fill in between."""
    draw, tenant = random.Random(0), TenantKeys(acme.id)
    live, wrapped = set(), {}
    for _ in range(20):
        new = [new_id() for _ in range(number // 20)]
        provide_keys(tenant, [KeySpec(KeyPurpose.NODE, one) for one in new])
        wrapped |= dict(
            DataKey.objects.filter(subject_id__in=new).values_list("subject_id", "wrapped")
        )
        live.update(new)
        doomed = draw.sample(sorted(live), number // 30)
        with database.writing(acme.id):
            Destruction(acme.id, new_id(), "request", clock.now()).of_subjects(Stone.NODE, doomed)
        live.difference_update(doomed)
    assert database.scrub()
    assert found_in_files(wrapped.values(), settings.VAK_HOME.keys) == {
        wrapped[one] for one in live
    }


def test_postgresql_keeps_purged_ciphertext_but_never_had_the_key(acme):

    node_id = acme.talk("x")
    ciphertext, key = Segment.objects.get().body[:24], DataKey.objects.get().wrapped
    acme.erase(node_id)
    with connection.cursor() as cursor:
        cursor.execute("CHECKPOINT")
    assert found_in_files([ciphertext, key], settings.VAK_HOME.postgres) == {ciphertext}


def test_an_open_reader_keeps_the_key_store_unverified(acme, wait):
    node_id = acme.talk("x")
    wrapped = DataKey.objects.get().wrapped
    with closing(sqlite3.connect(settings.DATABASES["keys"]["NAME"])) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM keystore_datakey").fetchall()
        request = acme.erase(node_id)
        assert found_in_files([wrapped], settings.VAK_HOME.keys)
        assert (request.status, request.checks.get(store="keystore").status) == (
            "executing",
            "pending",
        )
        assert not Receipt.objects.exists()
    wait(seconds=10)
    acme.settle()
    assert Receipt.objects.exists()
    assert not found_in_files([wrapped], settings.VAK_HOME.keys)


def test_the_index_key_is_replaced_by_the_date_on_the_receipt(acme, wait):
    doomed, kept = acme.talk("diagnosis"), acme.talk("bystander")
    acme.settle()
    old_page, old_key = SearchEntry.objects.get(pk=doomed).words, IndexKey.objects.get().wrapped

    def old_page_confirms_a_guess():
        return Fingerprinter.newest(TenantKeys(acme.id)).numbers([b"diagnosis"]) == old_page

    request = acme.erase(doomed)
    limit = json.loads(request.receipt.signed)["receipt"]["limits"][0]
    promised = datetime.fromisoformat(limit["ends_at"])
    assert limit["code"] == "index_key"
    assert promised <= clock.now() + timedelta(days=1)
    assert old_page_confirms_a_guess()

    pause(actor=acme.owner)
    wait(hours=13)
    acme.settle()
    wait(hours=11)
    acme.settle()

    assert clock.now() < promised + timedelta(minutes=1)
    assert not old_page_confirms_a_guess()
    assert not found_in_files([old_key], settings.VAK_HOME.path)
    assert data_health(actor=acme.owner).index_key_deadline is None
    assert acme.find("bystander") == [kept]


def test_search_is_complete_at_every_step_of_a_replacement(acme, wait):
    ids = {acme.talk("needle") for _ in range(3)}
    acme.settle()
    replace_index_key(actor=acme.owner)
    wait(days=1)  # Past the deadline, the old key goes even before its entries are redone.
    for kind in (ActionKind.NEW_INDEX_KEY, ActionKind.DESTROY_INDEX_KEY, ActionKind.INDEX):
        assert tick(acme.id, only=[kind]).done
        assert set(acme.find("needle")) == ids
    assert {entry.generation for entry in SearchEntry.objects.all()} == {
        IndexKey.objects.latest("id").id
    }
