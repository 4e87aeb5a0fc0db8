from lifecycle.keystore.escrow import open_escrow
from lifecycle.keystore.models import Escrow
from lifecycle.keystore.root import root_secret
from tests.console.visitor import confirm, url, visit, words

PASSPHRASE = " correct horse battery "


def test_a_rotation_is_followed_to_its_end(acme):
    node_id, client = acme.talk("one"), visit(acme, "owner")
    assert "root key is in a file" in words(client.get(url("keys")))
    confirm(client, url("rotate_key"))
    page = client.get(url("keys"))
    assert "Under way 0 so far" in words(page)
    assert client.get(url("keys_pulse")).text == page.context["pulse"] != ""
    assert "Wrap keys with the tenant's new key" in words(client.get(url("lifecycle")))
    acme.settle()
    assert client.get(url("keys_pulse")).text == ""
    assert acme.texts(node_id) == ["one"]

    confirm(client, url("replace_signing_key"))
    assert "Earlier keys 1." in words(client.get(url("keys")))
    log = words(client.get(url("audit")))
    assert ("wrapped anew" in log, "The whole install" in log) == (True, True)
    assert "Erasure" not in log.split("What happened")[1]


def test_an_escrow_bundle_needs_the_word_and_one_passphrase_twice(acme, rival):
    client, address = visit(acme, "owner"), url("issue_escrow")
    right = {"typed": "ESCROW", "passphrase": PASSPHRASE, "again": PASSPHRASE}
    short, long = ({"passphrase": one, "again": one} for one in ("short", "x" * 1001))
    for wrong in ({"typed": "escrow"}, {"again": PASSPHRASE.strip()}, short, long):
        refused = confirm(client, address, **right | wrong)
        assert (refused.status_code, "horse" in refused.text) == (400, False)
    assert not Escrow.objects.exists()
    assert "There is no escrow bundle" in words(client.get(url("index")))

    bundle = confirm(client, address, **right)
    assert bundle["Content-Disposition"].startswith("attachment")
    assert open_escrow(bundle.content, PASSPHRASE) == root_secret()
    assert "There is no escrow bundle" not in words(client.get(url("index")))
    assert f"{acme.email('owner')} in the console" in words(client.get(url("keys")))
    assert "An owner in the console" in words(visit(rival, "owner").get(url("keys")))
