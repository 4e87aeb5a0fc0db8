"""Versions, review, shares and publication."""

from urllib.parse import urlsplit

import pytest

from lifecycle.access.revocations import remove_user
from lifecycle.artifacts.models import Share
from tests.support.backups import back_up
from tests.support.company import Api, receipt_of


@pytest.fixture
def path(acme):
    """An artifact of the member's, made in a conversation of theirs."""
    chat = acme.talk("a", person=acme.email("member"))
    body = {"content": "one\ntwo\n", "path": "docs/plan.md", "derived_from": [str(chat)]}
    return f"/v1/library/{acme.api().post('/v1/library', body).json()['id']}"


def share(acme, path, role, by="member"):
    acme.user("member2")
    return acme.api(by).post(f"{path}/shares", {"user": acme.email("member2"), "role": role})


def test_versions_never_change_and_can_be_compared(acme, path):
    api = acme.api()
    made = api.post(f"{path}/versions", {"content": "one\nthree\n", "note": "Fix"}).json()
    assert (made["version"], made["path"], made["person"]) == (
        2,
        "docs/plan.md",
        "email:member@acme.example",
    )
    assert made["derived_from"] == made["versions"][0]["derived_from"] != []
    assert api.get(f"{path}/content?version=1").getvalue() == b"one\ntwo\n"
    assert api.get(f"{path}/compare?before=1").json()["diff"].endswith(" one\n-two\n+three\n")
    api.post(f"{path}/versions", {"file": str(acme.attach(b"\xff\xfe", temporary=True))})
    binary = api.get(f"{path}/compare?before=2&after=3").json()
    assert (binary["diff"], binary["identical"], binary["bytes_after"]) == (None, False, 2)
    assert api.get(f"{path}/content?version=9").status_code == 404


def test_one_made_from_a_conversations_file_goes_with_that_conversation(acme, later):
    chat = acme.talk("a")
    file = acme.attach(b"report", chat, temporary=True)
    made = acme.api().post("/v1/library", {"file": str(file)}).json()
    later(days=2)
    assert acme.api().get(f"/v1/library/{made['id']}/content").getvalue() == b"report"
    acme.erase(chat)
    assert acme.api().get(f"/v1/library/{made['id']}").status_code == 410


def test_review_goes_one_way(acme, path):
    assert acme.api().post(f"{path}/submit").json()["status"] == "candidate"
    assert acme.api("member").post(f"{path}/publish").json()["error"]["code"] == "not_approved"
    done = acme.api("steward").post(f"{path}/reject", {"note": "Too short"}).json()
    assert (done["status"], done["history"][-1]["detail"]) == ("rejected", {"note": "Too short"})
    assert acme.api("steward").post(f"{path}/approve").status_code == 409
    acme.api().post(f"{path}/versions", {"content": "longer"})
    assert acme.api("member").post(f"{path}/approve").json()["approved_version"] == 2


@pytest.mark.parametrize(
    ("role", "allowed"), [(None, 0), ("viewer", 1), ("commenter", 2), ("editor", 3)]
)
def test_each_role_allows_only_its_own(acme, path, role, allowed):
    share(acme, path, role)
    api, node = acme.api("member2"), path.rpartition("/")[2]
    answers = [
        api.get(f"{path}/content"),
        api.post(f"{path}/comments", {"text": "Nice"}),
        api.post(f"{path}/versions", {"content": "mine"}),
        api.post(f"{path}/approve"),
        share(acme, path, "editor", by="member2"),
        api.delete(path),
        api.post("/v1/data/erasure/preview", {"scope": f"artifact:{node}"}),
    ]
    assert [one.status_code < 300 for one in answers] == [n < allowed for n in range(7)]
    assert len(api.get("/v1/search?q=plan").json()["data"]) == bool(role)
    assert len(api.get(f"/v1/lineage/{node}").json().get("nodes", [])) == bool(role)
    share(acme, path, None)
    assert (api.get(path).status_code, api.get("/v1/library").json()["data"]) == (404, [])


def test_access_is_inherited_from_the_space_until_that_is_broken(acme, path):
    share(acme, "/v1/spaces/default", "commenter", by="steward")
    other, owner = acme.api("member2"), acme.api("member")
    assert other.get(path).json()["your_role"] == "commenter"
    assert other.get(path).json()["derived_from"] == [] != owner.get(path).json()["derived_from"]
    owner.post(f"{path}/inheritance", {"inherits": False})
    assert other.get(path).status_code == 404
    listed = share(acme, path, "viewer").json()["data"]
    assert [(one["role"], one["inherited"], one["in_force"]) for one in listed] == [
        ("viewer", False, True),
        ("commenter", True, False),
    ]
    assert other.get(path).json()["your_role"] == "viewer"
    remove_user(acme.email("member2"), actor=acme.owner)
    assert owner.get(f"{path}/shares").json()["data"] == []


def test_unpublishing_revokes_the_link_and_the_shares_even_through_a_restore(acme, path):
    owner = acme.api("member")
    owner.post(f"{path}/approve"), share(acme, path, "viewer")
    link = urlsplit(owner.post(f"{path}/publish").json()["url"]).path
    acme.api().post(f"{path}/versions", {"content": "a draft"})
    assert Api(None).get(link).getvalue() == b"one\ntwo\n"
    put_back = back_up()
    owner.post(f"{path}/unpublish")
    put_back()
    assert Api(None).get(link).status_code == acme.api("member2").get(path).status_code == 404


def test_erasure_ends_the_link_and_names_it_on_the_receipt(acme, path):
    owner = acme.api("member")
    owner.post(f"{path}/approve"), share(acme, path, "viewer")
    link = urlsplit(owner.post(f"{path}/publish").json()["url"]).path
    request = acme.approved(f"conversation:{owner.get(path).json()['derived_from'][0]}")
    assert Api(None).get(link).status_code == 404
    acme.settle()
    (copy,) = receipt_of(request)["outside_reach"]["processors"]
    assert (copy["kind"], copy["artifact"], copy["version"]) == (
        "public_link",
        path.rpartition("/")[2],
        1,
    )
    assert (Api(None).get(link).status_code, Share.objects.count()) == (404, 0)


def test_an_editors_version_is_theirs_and_the_next_one_is_not(acme):
    path = f"/v1/library/{acme.make('hers', person=acme.email('member'))}"
    share(acme, path, "editor")
    acme.api("member2").post(f"{path}/versions", {"content": "his"})
    acme.api("member2").post(f"{path}/submit", {"note": "Please look"})
    acme.api().post(f"{path}/versions", {"content": "the agent's"})
    acme.erase(f"person:{acme.email('member2')}")
    left = acme.api().get(path).json()
    assert ([one["version"] for one in left["versions"]], "Please" in str(left)) == ([1, 3], False)
    acme.api().post(f"{path}/versions", {"content": "another's", "person": "cy"})
    acme.erase(f"person:{acme.email('member')}")
    assert acme.api().get(path).status_code == 410
