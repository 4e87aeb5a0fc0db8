from lifecycle.audit.log import records
from lifecycle.keystore.index_keys import deadlines
from lifecycle.objects.files import folder_of
from reconciler.models import Incident, LastVerification
from tests.console.visitor import url, visit, words


def test_verifying_reports_what_it_found(acme, rival, settings):
    acme.talk("one")
    client = visit(acme, "operator")
    page = words(client.post(url("verify"), {"sample": ""}, follow=True))
    assert "full check Never run" in page
    assert "sampled check Intact" in page

    folder_of(acme.id).mkdir(parents=True, exist_ok=True)
    (folder_of(acme.id) / "<b>stray").write_text("x")
    records(actor=acme.owner).filter(n=2).update(role="auditor")
    page = words(client.post(url("verify"), follow=True))
    assert "chain breaks at record 2" in page
    aside = f"quarantine/{acme.id.hex}/{Incident.objects.get(quarantined=True).id.hex}/"
    assert f"<b>stray Now in {aside} Quarantined" in page
    assert (settings.VAK_HOME.path / aside / "<b>stray").exists()
    assert "Integrity 1 problem" in words(client.get(url("index")))
    assert "stray" not in visit(rival, "owner").get(url("integrity")).text

    LastVerification.objects.update(figures={})
    assert words(client.get(url("integrity"))).count("Objects checked") == 1


def test_the_index_is_rebuilt_under_a_new_key(acme):
    node_id, old = acme.talk("needle"), set(deadlines(acme.id))
    page = visit(acme, "steward").post(url("rebuild_catalog"), follow=True)
    assert "To be replaced by" in words(page)
    acme.settle()
    assert old.isdisjoint(deadlines(acme.id))
    assert acme.find("needle") == [node_id]
