import pytest

from lifecycle.artifacts.shares import set_inheritance, set_share
from lifecycle.catalog.states import trash
from tests.console.visitor import words
from tests.member.conftest import me
from tests.member.test_guests import bundle


@pytest.mark.parametrize("end", ["share", "space's share", "inheritance", "trash"])
def test_a_bundle_lasts_no_longer_than_a_share_that_is_in_it(acme, member, chat, end):
    work, email = acme.make("Bo's figures", person="bo"), acme.email("member")
    shared = acme.scope(work if end in ("share", "trash") else "space:default")
    set_share(shared, email, "viewer", actor=acme.steward)
    assert "parcel" in bundle(member, me("do", chat, "export"))
    assert "Bo's figures" in bundle(member, me("do", work, "export"))
    theirs, own = (one.pk for one in member.get(me("data")).context["exports"])

    trash(chat, actor=acme.owner)
    if end == "inheritance":
        set_inheritance(work, inherits=False, actor=acme.steward)
    elif end == "trash":
        trash(work, actor=acme.owner)
    else:
        set_share(shared, email, None, actor=acme.steward)
    assert "no longer shared with you" in words(member.get(me("bundle", theirs)))
    assert acme.api("member").get(f"/v1/data/export/{theirs}/bundle").status_code == 403
    assert member.get(me("bundle", own)).status_code == 200
