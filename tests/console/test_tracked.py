"""Executions, the inbox, commitments, channels and FinOps."""

from governance.workdirs import order_removal
from lifecycle import clock
from lifecycle.channels.endpoints import add_endpoint
from lifecycle.channels.senders import admit
from lifecycle.tracked.kinds import MODEL_OF
from lifecycle.tracked.models import Workdir
from tests.console.browser import press, signed_in
from tests.console.test_routes import (
    EVERYONE,
    NO_METHOD,
    NO_METHOD_OVERSEERS,
    OVERSEERS,
    OVERSEERS_HERE,
    THIS_TENANT,
    VISITORS,
    Route,
    check_answers,
    names_in,
)
from tests.console.visitor import url, visit, words
from tests.support.operations import deliver, dispatch, endpoint, make
from vak_project.console.names import list_of
from vak_project.console.tracked import urls

LISTS = ("executions", "environments", "inbox", "commitments", "deliveries", "senders")
READERS_ACT = "302 302 403 302 403 404 in"


def routes(acme):
    chat, bot = acme.talk("x", person=acme.email("member")), (endpoint(acme).id,)
    made = {kind: (make(acme, kind, chat),) for kind in MODEL_OF}
    Workdir.objects.filter(pk=made["environment"][0]).update(due_at=clock.now())
    order_removal(acme.id, made["environment"])
    seen = dict.fromkeys(made, THIS_TENANT) | {"sender": "200 200 200 404 200 404 in"}
    form, act = "200 403 200 403 403 404 in", "302 403 302 403 403 404 in"
    return {
        **dict.fromkeys(
            LISTS, Route(EVERYONE, "200 200 403 200 403 200 in", data={"words": "words"})
        ),
        **{
            kind + tab: Route(seen[kind], NO_METHOD, made[kind])
            for kind in made
            for tab in ("", "_lineage", "_lifecycle", "_receipts")
        },
        "output_download": Route(
            NO_METHOD, "200 200 403 200 403 404 in", made["execution"], data={"stream": "stdout"}
        ),
        "commitment_due": Route(
            "200 200 403 200 403 404 in",
            READERS_ACT,
            made["commitment"],
            data={"day": "2040-01-01"},
        ),
        "item_verb": Route(NO_METHOD, READERS_ACT, ("inbox_entry", *made["inbox_entry"], "ack")),
        "ticked_verb": Route(
            NO_METHOD,
            READERS_ACT,
            ("inbox_entry",),
            data={"verb": "ack", "id": made["inbox_entry"]},
        ),
        "removed": Route("405 403 405 403 403 405 in", act, made["environment"]),
        "endpoints": Route(OVERSEERS, OVERSEERS),
        "new_endpoint": Route(
            "200 403 200 403 403 200 in",
            "302 403 302 403 403 400 in",
            data={"agent": "agent", "channel": f"c{chat.hex}"},
        ),
        "endpoint": Route(OVERSEERS_HERE, NO_METHOD_OVERSEERS, bot),
        "edit_endpoint": Route(form, act, bot),
        "new_sender": Route(
            "200 200 403 403 403 404 in", "302 302 403 403 403 404 in", bot, data={"sender": "7"}
        ),
        "revoke_endpoint": Route(form, act, bot, data={"typed": "REVOKE"}),
    }


def test_each_route_answers_as_the_role_and_the_tenant_allow(acme, rival):
    assert sorted(names_in(urls.urlpatterns)) == sorted(routes(acme))
    for who in VISITORS:
        check_answers(routes(acme), who, acme, rival)


def test_text_stays_text_and_an_operator_sees_none(acme):
    chat, text = acme.talk("x"), "<i>secret</i>"
    steward, operator = visit(acme, "steward"), visit(acme, "operator")
    for kind in MODEL_OF:
        for page in (url(kind, make(acme, kind, chat, text)), list_of(kind).url):
            shown = steward.get(page).text
            assert ("&lt;i&gt;secret" in shown, text in shown) == (True, False), page
            assert "secret" not in operator.get(page).text, page


def test_lists_are_narrowed_by_state(acme):
    chat, client = acme.talk("x"), visit(acme, "steward")
    sent, waiting = deliver(acme, chat), make(acme, "delivery", chat)
    promise = make(acme, "commitment", chat)
    for route, query, wanted in (
        ("deliveries", {"state": "delivered"}, [sent]),
        ("deliveries", {"status": "unsettled"}, [waiting]),
        ("deliveries", {"endpoint": endpoint(acme, "agent2").id}, []),
        ("commitments", {"state": "overdue"}, [promise]),
        ("commitments", {"state": "kept"}, []),
    ):
        assert [row.node.id for row in client.get(url(route, **query)).context["rows"]] == wanted


def test_finops_figures_lead_to_their_entries(acme):
    dispatch(acme, model="small", cost_micros=1_500_000, input_tokens=1234)
    dispatch(acme, agent="agent2", model="large", cost_micros=2_000_000, currency="EUR")
    client = visit(acme, "auditor")
    page = client.get(url("finops"))
    assert all(one in words(page) for one in ("1.50 USD", "2.00 EUR", "1,234"))
    for line in (*page.context["groups"]["Agent"], *page.context["groups"]["Model"]):
        (entry,) = client.get(line.named.url).context["sheet"].rows
        assert entry.cost_micros == line.spent.cost_micros


def test_in_a_browser_a_revoked_agent_loses_its_endpoints_and_keeps_its_data(acme, address):
    chat, agent, api = acme.talk("Where is my parcel?"), acme.agent, acme.api()
    bot = add_endpoint("agent", "telegram", credential="t0ken", actor=acme.owner)
    admit(bot.id, "7", "Ana", actor=agent)
    with signed_in(acme, address, "owner") as (page,):
        page.goto(address + url("senders"))
        press(page, "Allow")
        page.get_by_text("It is now allowed.").wait_for()
        page.goto(address + url("agent", agent.agent_id))
        press(page, "Revoke…", "link")
        page.get_by_text("1 endpoint will be cut").wait_for()
        page.get_by_label("to confirm").fill("REVOKE")
        page.get_by_role("button", name="Revoke").click()
        press(page, "Endpoints", "link")
        row = page.get_by_role("row").filter(has_text="telegram").inner_text()
        assert ("Revoked" in row, "Stored" in row) == (True, False)
        page.goto(address + url("conversation", chat))
        page.get_by_text("Where is my parcel?").first.wait_for()
    assert api.post("/v1/endpoints/telegram/admit", {"sender": "7"}).status_code == 401


def test_in_a_browser_a_persons_receipt_lists_what_it_could_not_reach(acme, address):
    for agent in ("agent", "agent", "agent2"):
        deliver(acme, chat := acme.talk("hi", person="telegram:7", agent=agent), agent=agent)
        dispatch(acme, chat, agent)
    deliver(acme, acme.talk("hi", person="bo"))
    request = acme.erase("person:telegram:7")
    with signed_in(acme, address, "steward") as (page,):
        page.goto(address + url("receipt", request.id))
        for what in ("3 deliveries to telegram", "3 dispatches to openai"):
            line = page.get_by_role("listitem").filter(has_text=what).last
            line.get_by_text("Each time").click()
            assert line.locator("details time:visible").count() == 3
