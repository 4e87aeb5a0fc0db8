import html
import re

from lifecycle.access.revocations import revoke_token
from lifecycle.access.tokens import issue_token
from tests.backups.conftest import back_up
from tests.console.visitor import confirm, url, visit, words


def test_a_new_owner_is_led_through_steps_that_are_measured(acme, rival, tmp_path):
    client = visit(acme, "owner")

    def done():
        return [is_done for _, is_done in client.get(url("checklist")).context["steps"]]

    assert "6 steps of setting up are left" in words(client.get(url("index")))
    revoke_token(issue_token(agent="agent", actor=acme.owner)[0].id, actor=acme.owner)
    acme.user("operator")
    rival.talk("theirs")
    assert not any(done())

    acme.api()
    acme.talk("hello")
    assert done() == [True, True, False, False, False, False]
    acme.label("space:default", delete_after=90)
    assert done() == [True, True, True, True, False, False]
    back_up(tmp_path)
    assert "Next: issue an escrow bundle" in words(client.get(url("index")))
    confirm(client, url("issue_escrow"), typed="ESCROW", passphrase="x" * 12, again="x" * 12)
    assert all(done())
    assert "setting up" not in words(client.get(url("index")))
    assert "1 of 4 steps" in words(visit(rival, "owner").get(url("checklist")))


def test_the_snippet_stores_a_conversation(acme, address, monkeypatch):
    page = visit(acme, "owner").get(url("checklist")).text
    snippet = html.unescape(re.search(r'(?s)id="snippet">(.*?)</pre>', page)[1])
    monkeypatch.setenv("VAK_TOKEN", acme.api().token)
    names = {}
    exec(snippet.replace("http://testserver", address), names)
    names["vak"].close()
    assert len(acme.find("parcel")) == 1
