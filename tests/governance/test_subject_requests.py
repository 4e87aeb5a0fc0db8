from datetime import date, timedelta
from uuid import UUID

import pytest

from erasure.subjects import a_month_after
from lifecycle import clock
from tests.support.backups import back_up

PATH = "/v1/data/subject-requests"


@pytest.fixture
def api(acme):
    acme.talk("hers", person="ana")
    return acme.api("steward")


def opened(api, kind, **fields):
    made = api.post(PATH, {"kind": kind, "person": "ana", "reference": "DSR-1", **fields}).json()
    return f"{PATH}/{made['id']}"


def code(answer):
    return answer.json()["error"]["code"]


def test_an_access_request_needs_an_identity_check_and_an_export(acme, api):
    path = opened(api, "access")
    assert code(api.post(f"{path}/export")) == "identity_unchecked"
    assert api.post(f"{path}/check", {"method": "contact"}).json()["checked_by"] == str(
        acme.steward.id
    )
    assert code(api.post(f"{path}/complete")) == "not_answered"
    assert code(api.post(f"{path}/erase", {"confirm_digest": "0"})) == "wrong_kind"
    export_id = api.post(f"{path}/export").json()["id"]
    assert "hers" in acme.bundle(UUID(export_id))["index.html"]
    done = api.post(f"{path}/complete").json()
    assert (done["status"], done["answer"], done["reference"]) == ("completed", export_id, "DSR-1")
    assert acme.api("auditor").get(path).json()["reference"] is None


def test_an_erasure_request_is_completed_by_its_receipt_and_outlives_the_person(acme, api):
    path = opened(api, "erasure")
    body = {
        "confirm_digest": api.post("/v1/data/erasure/preview", {"scope": "person:ana"}).json()[
            "confirm_digest"
        ]
    }
    assert code(api.post(f"{path}/erase", body)) == "identity_unchecked"
    api.post(f"{path}/check", {"method": "document"})
    erasure = api.post(f"{path}/erase", body).json()["id"]
    assert code(api.post(f"{path}/refuse", {"reason": "No"})) == "open"
    acme.api("owner").post(f"/v1/data/erasure/{erasure}/approve")
    assert api.get(path).json()["status"] == "open"
    acme.settle()
    done = api.get(path).json()
    assert (done["status"], done["answer"], done["reference"]) == ("completed", erasure, "DSR-1")
    found = api.post("/v1/people/find", {"identity": "ana"}).json()
    assert (found["person"], found["erasures"][0]["erasure"]) == (None, erasure)


def test_an_overdue_one_shows_and_notifies_stewards_until_it_is_refused(acme, api, wait):
    today = clock.now().date()
    path = opened(
        api, "access", received_on=str(today - timedelta(5)), due_on=str(today + timedelta(2))
    )

    def signs(role="steward"):
        acme.settle()
        status = acme.api(role).get("/v1/data/status").json()
        return len(status["overdue_subject_requests"]), status["unread_notices"]

    wait(days=2)
    assert signs() == (0, 0)
    wait(days=1)
    assert (signs(), signs(), signs("operator")) == ((1, 1), (1, 1), (1, 0))
    assert api.post(f"{path}/refuse", {"reason": ""}).status_code == 400
    assert (
        api.post(f"{path}/refuse", {"reason": "Not who they say"}).json()["refusal"]
        == "Not who they say"
    )
    assert (signs(), code(api.post(f"{path}/check", {"method": "contact"}))) == ((0, 0), "closed")


def test_it_survives_a_restore_and_may_be_about_a_stranger(api):
    restore = back_up()
    path = opened(api, "access", person="unknown@x.example")
    api.post(f"{path}/due", {"due_on": "2999-01-01"})
    restore()
    assert api.get(path).json()["due_on"] == "2999-01-01"


@pytest.mark.parametrize(
    "fields", [{"received_on": "2999-01-01"}, {"due_on": "2000-01-01"}, {"reference": " "}]
)
def test_impossible_dates_and_a_blank_reference_are_refused(api, fields):
    assert (
        api.post(PATH, {"kind": "access", "person": "ana", "reference": "R", **fields}).status_code
        == 400
    )


def test_the_default_due_date_is_a_calendar_month_on():
    days = [date(2027, 1, 31), date(2028, 1, 30), date(2027, 12, 15)]
    assert [*map(a_month_after, days)] == [date(2027, 2, 28), date(2028, 2, 29), date(2028, 1, 15)]


def test_undoing_a_mistaken_link_leaves_a_request_with_who_asked_and_ends_their_bundle(acme, api):
    acme.talk("his", person="bo")
    ana = f"/v1/people/{acme.scope('person:ana').id}"
    api.post(f"{ana}/link", {"identity": "bo"})
    path = opened(api, "access", person="bo")
    api.post(f"{path}/check", {"method": "contact"})
    mixed = api.post(f"{path}/export").json()["id"]
    assert "hers" in acme.bundle(UUID(mixed))["conversations.jsonl"]
    api.post(f"{ana}/unlink", {"identity": "bo"})
    assert code(api.get(f"/v1/data/export/{mixed}/bundle")) == "outdated"
    lines = acme.bundle(UUID(api.post(f"{path}/export").json()["id"]))["conversations.jsonl"]
    assert ('"his"' in lines, "hers" in lines) == (True, False)
