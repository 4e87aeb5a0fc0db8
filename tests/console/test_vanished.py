"""A link from the audit log to what is no longer kept says so."""

import re
from datetime import timedelta

from lifecycle import clock
from lifecycle.channels.endpoints import add_endpoint
from lifecycle.ids import new_id
from lifecycle.runs.models import Run
from lifecycle.runs.requests import cancel_run, run_now
from lifecycle.runs.schedules import create_schedule
from tests.console.visitor import url, visit, words


def test_every_link_of_the_audit_log_opens_after_an_agent_is_erased(acme, rival):
    acme.remember("Likes tea", acme.talk("hello", person="ana"))
    schedule = create_schedule("agent", "0 0 1 1 *", actor=acme.owner)
    run, endpoint = (
        run_now(schedule.id, actor=acme.owner),
        add_endpoint("agent", "slack", actor=acme.owner),
    )
    request = acme.erase(f"agent:{acme.agent.agent_id}")
    client = visit(acme, "auditor")
    log = client.get(url("audit")).text.split("<tbody>")[1].split("</tbody>")[0]
    pages = {
        link: client.get(link, follow=True) for link in set(re.findall(r'href="([^"]*)"', log))
    }
    assert {page.status_code for page in pages.values()} == {200, 410}
    for link in (url("run", run.id), url("schedule", schedule.id), url("endpoint", endpoint.id)):
        assert "This was erased on" in words(pages[link])
        assert url("receipt", request.id) in pages[link].text
        assert visit(rival, "owner").get(link).status_code == 404
    assert client.get(url("run", new_id())).status_code == 404


def test_a_run_that_expired_shows_its_last_records(acme):
    acme.actor("agent")
    with clock.shifted(-timedelta(days=4000)):
        schedule = create_schedule("agent", "0 0 29 2 *", actor=acme.owner)
        run = cancel_run(run_now(schedule.id, actor=acme.owner).id, actor=acme.owner)
    acme.settle()
    assert not Run.objects.filter(pk=run.id).exists()
    page = words(visit(acme, "auditor").get(url("run", run.id)))
    assert ("end of its retention" in page, "Run cancelled" in page) == (True, True)
