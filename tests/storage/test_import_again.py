"""Importing the same history again, packed or named in another way."""

from lifecycle.catalog.models import Node
from lifecycle.catalog.states import trash
from lifecycle.conversations.retractions import retract_item
from lifecycle.importers.totals import Totals
from tests.formats import exports
from tests.formats.exports import DAY, save, slack_message, telegram_message, zipped
from tests.support.importing import imported


def only(kind="conversation"):
    return Node.objects.get(kind=kind).id


def test_a_trashed_record_stays_out_whoever_it_is_given_to(acme, tmp_path):
    path = save(tmp_path / "chat.json", exports.openai())
    imported(acme, path)
    trash(only(), actor=acme.owner)
    assert imported(acme, path, person="ana").totals == Totals(skipped=1)


def test_an_erased_conversation_stays_out_of_a_file_that_has_it_twice(acme, tmp_path):
    imported(acme, save(tmp_path / "once.json", exports.chatgpt()))
    acme.erase(only())
    twice = save(tmp_path / "twice.json", [exports.chatgpt(), exports.chatgpt()])
    assert imported(acme, twice).totals == Totals(skipped=2)


def test_an_erased_photo_stays_out_though_each_export_numbers_it_anew(acme, tmp_path):
    def load(photo):
        chat = exports.telegram(messages=[telegram_message(1, photo=photo)])
        return imported(acme, zipped(tmp_path / "chat.zip", {"result.json": chat, photo: b"jpeg"}))

    assert load("photos/photo_7@31-01-2024_12-00-01.jpg").totals.files == 1
    acme.erase(only("file"))
    assert load("photos/photo_1@31-01-2024_12-00-01.jpg").totals == Totals(skipped=1)


def test_a_later_export_that_names_nobody_adds_to_the_same_person(acme, tmp_path):
    first = {"conversations.json": [exports.chatgpt(1)], "user.json": {"email": "ana@example.com"}}
    imported(acme, zipped(tmp_path / "first.zip", first))
    imported(acme, save(tmp_path / "conversations.json", [exports.chatgpt(2)]))
    assert acme.texts(only()) == ["said 0", "said 1"]
    acme.erase("person:ana@example.com")
    assert acme.status(only()) == "erased"


def test_an_erased_slack_channel_stays_out_when_its_folder_comes_alone(acme, tmp_path):
    messages = [slack_message(1), slack_message(2)]
    imported(acme, zipped(tmp_path / "all.zip", exports.slack(messages)))
    acme.erase(only())
    report = imported(acme, zipped(tmp_path / "one.zip", {"general/2024-01-31.json": messages}))
    assert report.totals == Totals()
    assert [one.file.rpartition("/")[2] for one in report.problems] == ["2024-01-31.json"]


def test_a_slack_day_that_came_alone_is_not_stored_again_with_its_export(acme, tmp_path):
    day = zipped(tmp_path / "day.zip", {"2024-01-31.json": [slack_message(1)]})
    imported(acme, day)
    whole = exports.slack([slack_message(1)]) | {"general/2024-02-01.json": [slack_message(DAY)]}
    report = imported(acme, zipped(tmp_path / "all.zip", whole))
    assert (report.totals.messages, len(report.problems)) == (1, 1)
    assert imported(acme, day).totals == Totals(skipped=1)


def test_a_deleted_message_gains_no_attachment(acme, tmp_path):
    sent = slack_message(1, files=[{"id": "F1", "name": "a.txt"}])
    files = exports.slack([sent, slack_message(2, files=[{"id": "F2", "name": "b.txt"}])])
    imported(acme, zipped(tmp_path / "links.zip", files))
    retract_item(only(), sent["ts"], actor=acme.owner)
    files |= {"__uploads/F1/a.txt": b"deleted", "__uploads/F2/b.txt": b"kept"}
    assert imported(acme, zipped(tmp_path / "files.zip", files)).totals.files == 1
    assert acme.download(only("file")) == b"kept"
