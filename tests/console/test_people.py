from datetime import timedelta

from erasure import subjects
from erasure.models import ErasureRequest, SubjectKind, SubjectRequest
from governance.people import look_up
from lifecycle import clock
from tests.console.visitor import confirm, listed, url, visit, words


def opened(client, kind, address=None, **typed):
    form = {"kind": kind, "person": "ana", "reference": "DSR-1", "received_on": clock.now().date()}
    assert client.post(address or url("new_subject_request"), form | typed).status_code == 302
    return SubjectRequest.objects.latest("created_at")


def test_a_person_is_found_by_any_identity_while_it_is_linked(acme):
    mail, chat = acme.talk("a", person="ana@x.example"), acme.talk("b", person="tg:7")
    hold, client = acme.hold(chat), visit(acme, "steward")
    address = client.post(url("people"), {"identity": "Ana@X.example"})["Location"]
    assert listed(client.get(address)) == [mail]

    client.post(f"{address}link/", {"identity": "tg:7"})
    assert client.post(url("people"), {"identity": "tg:7"})["Location"] == address
    page = client.get(address)
    assert (listed(page), [row.hold for row in page.context["holds"]]) == ([chat, mail], [hold])
    assert "ana@x.example Also tg:7 2" in words(client.get(url("people")))

    client.post(f"{address}unlink/", {"identity": "tg:7"})
    assert look_up("tg:7", actor=acme.steward).person.identities == ["tg:7"]
    assert "Nobody has that identity" in words(client.post(url("people"), {"identity": "cy"}))


def test_an_erased_identity_leads_to_its_receipt(acme):
    acme.talk("a", person="ana")
    request, client = acme.erase("person:ana"), visit(acme, "steward")
    receipt, old_page = url("receipt", request.id), client.get(url("person", request.scope_id))
    assert (old_page.status_code, receipt in old_page.text) == (410, True)
    assert receipt in client.post(url("people"), {"identity": "ana"}).text
    acme.talk("back again", person="ana")
    again = client.post(url("people"), {"identity": "ana"})
    assert (receipt in again.text, len(again.context["profiles"])) == (True, 1)


def test_an_access_request_is_checked_exported_and_completed(acme):
    acme.talk("my words", person="ana")
    client = visit(acme, "steward")
    from_her_page = url("new_subject_request", person=acme.scope("person:ana").id)
    asked = opened(client, "access", from_her_page, person="")
    assert asked.due_on == subjects.a_month_after(asked.received_on)
    assert client.post(url("subject_export", asked.id)).status_code == 409
    client.post(url("subject_check", asked.id), {"method": "document"})
    client.post(url("subject_export", asked.id))
    assert client.post(url("subject_complete", asked.id)).status_code == 409

    asked.refresh_from_db()
    assert "my words" in "".join(acme.bundle(asked.answer_id).values())
    assert url("export", asked.answer_id) in client.get(url("subject_request", asked.id)).text
    client.post(url("subject_complete", asked.id))
    asked.refresh_from_db()
    assert (asked.status, asked.identity_check) == ("completed", "document")


def test_an_erasure_request_is_answered_with_the_part_that_is_not_held(acme):
    free, held = acme.talk("a", person="ana"), acme.talk("b", person="ana")
    acme.hold(held)
    client = visit(acme, "steward")
    asked = opened(client, "erasure")
    client.post(url("subject_check", asked.id), {"method": "contact"})
    assert 'href="?skip_kept=1"' in client.get(url("subject_erase", asked.id)).text
    confirm(client, url("subject_erase", asked.id, skip_kept=1), typed="ERASE")
    request = ErasureRequest.objects.get()
    confirm(visit(acme, "owner"), url("approve", request.id), typed="ERASE")
    acme.settle()
    assert (acme.status(free), acme.texts(held)) == ("erased", ["b"])
    assert url("receipt", request.id) in client.get(url("subject_request", asked.id)).text
    client.post(url("subject_complete", asked.id))
    assert SubjectRequest.objects.get().status == "completed"


def test_the_overdue_come_first_until_they_are_moved_or_refused(acme):
    client, today = visit(acme, "steward"), clock.now().date()
    late = opened(client, "access", received_on=today - timedelta(40))
    fresh = subjects.open_request(SubjectKind.ERASURE, "bo", "DSR-2", actor=acme.steward)

    def order():
        rows = client.get(url("subject_requests")).context["subject_requests"]
        return [(row.request.id, row.request.is_overdue) for row in rows]

    assert order() == [(late.id, True), (fresh.id, False)]
    too_soon = client.post(url("subject_due", late.id), {"due_on": today - timedelta(41)})
    assert "can't be due before it was received" in words(too_soon)
    client.post(url("subject_due", late.id), {"due_on": today + timedelta(60)})
    assert order() == [(fresh.id, False), (late.id, False)]

    assert client.post(url("subject_refuse", fresh.id), {"reason": " "}).status_code == 400
    page = client.post(url("subject_refuse", fresh.id), {"reason": "Not them"}, follow=True)
    assert "Not them" in words(page)
    assert order() == [(late.id, False), (fresh.id, False)]
    assert "Not them" not in visit(acme, "auditor").get(url("subject_request", fresh.id)).text


def test_someone_who_hasnt_written_can_be_added(acme):
    client = visit(acme, "steward")
    assert "Add them" in words(client.post(url("people"), {"identity": "new@x.example"}))
    added = client.post(url("people"), {"identity": "new@x.example", "add": ""})
    assert added["Location"] == url("person", acme.scope("person:new@x.example").id)


def test_only_stewards_see_which_member_asked_for_an_erasure(acme):
    email = acme.email("member")
    acme.ask_to_erase(acme.talk("x", person=email), acme.actor("member"))
    seen = [
        email in words(visit(acme, role).get(url("erasures"))) for role in ("steward", "operator")
    ]
    assert seen == [True, False]
