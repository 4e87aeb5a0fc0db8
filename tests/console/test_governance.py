import pytest

from governance.coverage import holds_on
from governance.holds import reasons_for
from governance.models import Hold
from lifecycle.catalog.nodes import get_node
from lifecycle.catalog.states import trash
from lifecycle.tenants.models import Tenant
from tests.console.visitor import confirm, url, visit, words


@pytest.mark.parametrize("kind", ["conversation", "person", "agent", "space", "tenant"])
def test_a_hold_of_each_kind_is_placed_named_and_released(acme, kind):
    node = get_node(acme.talk("My claim", person="ana@x.example"), actor=acme.owner)
    covers, which, name = {
        "conversation": ("", node.id, "My claim"),
        "person": ("", "Ana@X.example", "ana@x.example"),
        "agent": (node.agent_id, "", "agent"),
        "space": (node.space_id, "", "default"),
        "tenant": (acme.id, "", "Acme"),
    }[kind]
    client = visit(acme, "steward")
    form = {"covers": f"{kind}:{covers}", "which": which, "reason": "A lawsuit"}
    page = client.post(url("place_hold"), form, follow=True)
    hold = Hold.objects.get(scope_kind=kind)
    assert holds_on(acme.id, [node.id]) == [hold.id]
    assert [row.covers.label for row in page.context["holds"]] == [name]

    assert confirm(client, url("release", hold.id), reason=" ").status_code == 400
    confirm(client, url("release", hold.id), reason="Settled")
    assert holds_on(acme.id, [node.id]) == []
    assert reasons_for(Hold.objects.get(), actor=acme.steward) == ("A lawsuit", "Settled")
    assert client.get(url("release", hold.id)).status_code == 409


def test_an_unclear_hold_is_not_placed(acme):
    client = visit(acme, "steward")
    for covers, which, problem in (
        ("person:", "", "Say which one."),
        ("person:", "nobody", "No person has that identity."),
        (f"tenant:{acme.id}", "ana", "That choice needs no id."),
    ):
        form = {"covers": covers, "which": which, "reason": "A lawsuit"}
        assert problem in words(client.post(url("place_hold"), form))
    assert not Hold.objects.exists()


def test_a_longer_window_is_saved_and_a_shorter_one_is_confirmed_first(acme):
    trash(acme.talk("one"), actor=acme.owner)
    client = visit(acme, "steward")
    days = Tenant.objects.values_list("trash_days", "cooling_days")
    client.post(url("retention"), {"trash_days": 60, "cooling_days": 7})
    assert days.get() == (60, 7)

    address = client.post(url("retention"), {"trash_days": 2, "cooling_days": 7})["Location"]
    assert "1 conversation will fall due sooner" in words(client.get(address))
    assert confirm(client, address).status_code == 400
    assert days.get() == (60, 7)
    confirm(client, address, typed="SHORTEN")
    assert days.get() == (2, 7)
