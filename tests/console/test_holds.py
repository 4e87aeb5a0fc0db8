import pytest

from governance.coverage import holds_on
from governance.holds import place_hold, text_of
from governance.models import Hold
from lifecycle.catalog.nodes import get_node
from lifecycle.catalog.states import trash
from tests.console.visitor import confirm, fields_of, listed, url, visit, words

WHY = {"kind": "legal", "reason": "A lawsuit"}


@pytest.mark.parametrize("kind", ["conversation", "person", "agent", "space", "tenant", "query"])
def test_a_hold_of_each_kind_is_placed_named_and_released(acme, kind):
    node = get_node(acme.talk("My claim", person="ana@x.example"), actor=acme.owner)
    picked, name = {
        "conversation": ({"covers": kind, kind: node.id}, "My claim"),
        "person": ({"covers": kind, kind: "Ana@X.example"}, "ana@x.example"),
        "agent": ({"covers": f"agent:{node.agent_id}"}, "agent"),
        "space": ({"covers": f"space:{node.space_id}"}, "default"),
        "tenant": ({"covers": f"tenant:{acme.id}"}, "Acme"),
        "query": (
            {"covers": "filter", "words": "claim", "agent": node.agent_id, "since": "2020-01-31"},
            "Any conversation where the agent is agent and it was in use on or after "
            "31 Jan 2020, 00:00 UTC and the words include “claim”",
        ),
    }[kind]
    client = visit(acme, "steward")
    page = client.post(url("place_hold"), picked | WHY, follow=True)
    hold = Hold.objects.get(scope_kind=kind)
    assert holds_on(acme.id, [node.id]) == [hold.id]
    assert (page.context["held"].covers.label, listed(page)) == (name, [node.id])

    assert confirm(client, url("release", hold.id), reason=" ").status_code == 400
    confirm(client, url("release", hold.id), reason="Settled")
    assert holds_on(acme.id, [node.id]) == []
    assert text_of(Hold.objects.get(), actor=acme.steward)[1:3] == ("A lawsuit", "Settled")
    assert client.get(url("release", hold.id)).status_code == 409
    assert "Settled" in words(client.get(url("holds", show="released")))


def test_an_unclear_hold_is_not_placed(acme):
    client = visit(acme, "steward")
    for picked, problem in (
        ({"covers": "person"}, "Say which one."),
        ({"covers": "person", "person": "nobody"}, "No person has that identity."),
        ({"covers": f"tenant:{acme.id}", "person": "ana"}, "doesn't go with what you chose"),
        ({"covers": "filter"}, "at least one condition"),
        ({"covers": "filter", "words": "?!"}, "at least one word"),
    ):
        assert problem in words(client.post(url("place_hold"), picked | WHY))
    assert not Hold.objects.exists()


def test_holds_are_grouped_by_matter_for_those_who_may_read_it(acme):
    first, second = (acme.talk("hello", person="ana") for _ in range(2))
    older = place_hold(acme.scope(first), "Why", matter="Smith v Acme", actor=acme.steward)
    alone, client = acme.hold(second), visit(acme, "steward")
    address = url("place_hold", scope=acme.scope("person:ana"), like=older.id)
    client.post(address, fields_of(client.get(address)) | WHY | {"kind": "incident"})
    newer = Hold.objects.get(kind="incident")

    def groups(page):
        return [[(row.hold, row.covered) for row in rows] for rows in page.context["matters"]]

    assert groups(client.get(url("holds"))) == [[(newer, 2), (older, 1)], [(alone, 1)]]
    blind = visit(acme, "operator").get(url("holds"))
    assert groups(blind) == [[(newer, 2), (older, 1), (alone, 1)]]
    assert "Smith" not in blind.text


def test_a_search_under_a_hold_reaches_its_trash_and_nothing_outside_it(acme):
    trashed, plain = acme.talk("a fork", person="ana"), acme.talk("a spoon", person="ana")
    acme.talk("a fork", person="bo")
    trash(trashed, actor=acme.owner)
    client, address = visit(acme, "steward"), url("hold", acme.hold("person:ana").id)
    assert listed(client.get(address)) == [plain, trashed]
    found = client.post(address, {"words": "fork"})
    assert listed(found) == [trashed]
    assert "a <mark>fork</mark>" in found.text
