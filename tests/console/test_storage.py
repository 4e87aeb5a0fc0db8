"""The Storage screen, quotas, and the notices that they cause."""

import pytest

from governance.models import Notice
from lifecycle.errors import NotAllowed
from lifecycle.tenants.models import Quota
from tests.console.visitor import url, visit, words


def set_quota(client, scope, **limits):
    return client.post(url("set_quota"), {"covers": str(scope), "data_class": "stored", **limits})


def test_storage_counts_bundles_apart_and_opens_the_largest(acme, rival):
    rival.talk("theirs")
    small, large = acme.talk("one"), acme.talk(*"abcdefghij", agent="agent2")
    acme.export(small)
    client = visit(acme, "operator")
    page = client.get(url("storage"))
    for said in ("2 conversations", "1 bundle,", "Export bundles Object 1", "default Active 2"):
        assert said in words(page)
    assert [node.id for node, _ in page.context["largest"]] == [large, small]
    assert url("conversation", large) in page.text
    assert "Conversations stored 2 11 messages" in words(client.get(url("index")))


def test_growth_shows_only_the_days_that_were_measured(acme, wait):
    client = visit(acme, "auditor")
    assert "No day has been measured" in words(client.get(url("storage")))
    acme.settle()
    assert client.get(url("storage")).text.count("<rect") == 1
    wait(days=3)
    acme.talk("one")
    acme.settle()
    page = visit(acme, "auditor").get(url("storage"))
    assert page.text.count("<rect") == 2
    assert [bar.height for bar in page.context["chart"].bars] == ["0.00%", "100.00%"]
    assert "The figures for 2 measured days" in words(page)


def test_a_hard_quota_is_set_bites_and_is_removed(acme):
    node_id, client = acme.talk("one"), visit(acme, "operator")
    scope = acme.scope("agent:agent")
    for limits in ({"hard": "lots"}, {"soft": "2MB", "hard": "1MB"}):
        assert set_quota(client, scope, **limits).status_code == 400
    assert not Quota.objects.exists()

    set_quota(client, scope, hard="1")
    with pytest.raises(NotAllowed):
        acme.say(node_id, "refused")
    home = words(client.get(url("index")))
    assert "Quotas under pressure 1" in home
    assert "At or near its hard quota" in home

    set_quota(client, scope)
    acme.say(node_id, "two")
    assert not Quota.objects.exists()


def test_the_form_gives_back_the_limits_exactly(acme):
    client, scope = visit(acme, "owner"), acme.scope("tenant:Acme")
    for soft, hard in (("1500", "2GiB"), ("0", "800MB")):
        set_quota(client, scope, soft=soft, hard=hard)
        shown = client.get(url("set_quota", scope=scope)).context["form"].initial
        assert (shown["soft"], shown["hard"]) == (soft, hard)


def test_a_notice_is_counted_for_its_roles_until_it_is_read(acme):
    def unread(client):
        return client.get(url("index")).context["sidebar_navigation"][0]["items"][2]["badge"]

    acme.talk("one")
    operator, steward = visit(acme, "operator"), visit(acme, "steward")
    set_quota(operator, acme.scope("agent:agent"), soft="1")
    acme.settle()
    assert (unread(operator), unread(steward)) == (1, 0)
    assert "A soft quota was passed See the quota of agent" in words(operator.get(url("notices")))

    operator.post(url("read_notice", Notice.objects.get().id))
    assert Notice.objects.get().acked_by == acme.user("operator").login_id
    assert unread(operator) == 0
    assert "A soft quota" in words(operator.get(url("notices", show="read")))
