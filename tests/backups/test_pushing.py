"""The writer's side of sync. Two whole installs meet in tests/installs/test_standby.py."""

import pytest

from erasure.backups import leases, snapshots, syncing
from erasure.backups.destinations import provide_destination
from erasure.backups.sites import Site
from lifecycle.access.install import SHELL
from lifecycle.conversations.models import Segment
from lifecycle.errors import Conflict, StoreUnavailable
from lifecycle.keystore.models import DestinationKind
from tests.backups.test_backups import copied
from tests.support.company import receipt_of


@pytest.fixture
def remote(acme, place):
    return provide_destination(DestinationKind.REMOTE, str(place), actor=SHELL)


def status():
    return syncing.remote_statuses(actor=SHELL)[0]


def test_a_push_sends_what_changed_and_a_pull_fetches_only_that(acme, url, load, monkeypatch):
    monkeypatch.setattr(snapshots, "SPAN_KEYS", 64)
    remote = provide_destination(DestinationKind.REMOTE, url, actor=SHELL)
    load(*(f"word{n}" for n in range(100)))
    first, (chat,) = syncing.push(remote, actor=SHELL), acme.find("word50")
    acme.attach(b"bytes")
    assert (status().pending_items, status().pending_objects) == (1, 1)

    second = syncing.push(remote, actor=SHELL)

    assert (second.parts_sent < 10, second.bytes_sent < first.bytes_sent / 2) == (True, True)
    assert (status().pending_items, status().pending_objects, status().holds_lease) == (0, 0, True)
    site = Site(url)
    manifest, texts = syncing.latest_push(site, leases.read_lease(site)[0]), acme.texts(chat)
    snapshots.update(site, manifest)
    Segment.objects.filter(node_id=chat).delete()
    # If that row began a span, the one before it differs too.
    assert [snapshots.update(site, manifest) for _ in range(2)] in ([1, 0], [2, 0])
    assert acme.texts(chat) == texts


def test_erasures_and_holds_travel_before_the_data(acme, remote, place, monkeypatch):
    doomed, held = acme.talk("x"), acme.talk("y")
    syncing.push(remote, actor=SHELL)
    receipt = receipt_of(acme.erase(doomed))
    assert (receipt["stores"]["remotes"]["status"], receipt["stores"]["remotes"]["count"]) == (
        "verified",
        1,
    )
    acme.hold(held)

    def cut(*_):
        raise StoreUnavailable("The link went down.")

    monkeypatch.setattr(snapshots, "take", cut)
    with pytest.raises(StoreUnavailable):
        syncing.push(remote, actor=SHELL)
    assert ("hold.placed",) in copied(place, "SELECT kind FROM keystore_journalentry")
    assert status().error == "The link went down."


def test_only_a_stale_lease_is_released_and_its_writer_may_take_it_again(
    acme, remote, wait, heartbeat
):
    heartbeat()
    with pytest.raises(Conflict, match="still running"):
        syncing.release_stale(remote, actor=acme.owner)
    wait(minutes=6)
    assert syncing.release_stale(remote, actor=acme.owner).released_at
    assert not status().holds_lease
    heartbeat()
    assert (status().holds_lease, status().lease.is_stale, status().pending_items) == (
        True,
        False,
        0,
    )
