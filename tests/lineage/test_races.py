"""Writers of derived data that are in flight while an erasure is approved or committed."""

import pytest

from lifecycle.catalog.models import Node, Piece
from lifecycle.catalog.states import trash
from lifecycle.documents import intake, versions
from lifecycle.errors import Gone
from lifecycle.keystore.keys import all_live_keys
from lifecycle.objects import uploads
from lifecycle.objects.files import folder_of
from tests.support.install import eventually
from tests.support.servers import Background, Pause, someone_waits_for_a_lock


def test_a_paused_memory_is_refused_once_its_source_is_erased(acme, monkeypatch):
    chat = acme.talk("a")
    writer = Pause(monkeypatch, intake, "screened")
    writer.start(lambda: acme.remember("late", chat))
    assert acme.erase(chat).status == "completed"
    assert isinstance(writer.resume(), Gone)
    assert not all_live_keys(acme.id).filter(purpose="memory").exists()


def test_a_paused_upload_leaves_no_file(acme, monkeypatch):
    chat = acme.talk("a")
    writer = Pause(monkeypatch, uploads, "in_conversation")
    writer.start(lambda: acme.attach(b"late", chat))
    assert acme.erase(chat).status == "completed"
    assert isinstance(writer.resume(), Gone)
    assert [path for path in folder_of(acme.id).rglob("*") if path.is_file()] == []


@pytest.mark.parametrize("depth", [1, 2])
def test_trashing_waits_for_a_writer_and_then_hides_what_it_wrote(acme, monkeypatch, depth):
    chat = source = acme.talk("a")
    if depth == 2:
        source = acme.remember("first", chat)
    writer = Pause(monkeypatch, versions, "store")
    writer.start(lambda: acme.remember("late", source))
    trashing = Background(lambda: trash(chat, actor=acme.agent))
    eventually(someone_waits_for_a_lock)
    memory = writer.resume()
    trashing.outcome()
    assert (Piece.objects.get(node_id=memory).hidden, acme.recall("late")) == (True, [])


def test_trashing_waits_for_an_amendment_two_steps_down(acme, monkeypatch):
    chat = acme.talk("a")
    memory = acme.remember("second", acme.remember("first", chat))
    writer = Pause(monkeypatch, versions, "key_for")
    writer.start(lambda: acme.amend(memory, "late"))
    trashing = Background(lambda: trash(chat, actor=acme.agent))
    eventually(someone_waits_for_a_lock)
    assert writer.resume().version.number == 2
    trashing.outcome()
    assert acme.recall("late") == []


def test_the_same_memory_sent_twice_at_once_is_stored_once(acme, monkeypatch):
    acme.talk("a", person="ana")
    writer = Pause(monkeypatch, versions, "store")
    writer.start(lambda: acme.remember("tea", person="ana"))
    second = Background(lambda: acme.remember("tea", person="ana"))
    eventually(someone_waits_for_a_lock)
    assert writer.resume() == second.outcome()
    assert Node.objects.filter(kind="memory").count() == 1
