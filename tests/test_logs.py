from lifecycle.conversations import appends
from tests.support.company import said
from tests.support.factories import marker
from vak_project.logs import ContentFreeFormatter


def test_a_crash_leaks_no_content_to_the_log_or_the_answer(acme, monkeypatch, caplog):
    def crash(key, entries):
        raise ValueError(entries[0].item)

    secret, node_id = marker(), acme.talk("x")
    monkeypatch.setattr(appends, "pack_append", crash)
    answer = acme.api().post(f"/v1/conversations/{node_id}/items", {"items": [said(secret)]})
    assert answer.status_code == 500
    assert secret in str(caplog.records[0].exc_info[1])
    logged = "".join(map(ContentFreeFormatter().format, caplog.records))
    assert "ValueError" in logged
    assert secret not in logged + answer.content.decode()
