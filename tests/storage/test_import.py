import json

import pytest

from lifecycle import clock
from lifecycle.catalog.listing import list_nodes
from lifecycle.catalog.models import Node
from lifecycle.catalog.scopes import parse_scope
from lifecycle.catalog.states import trash
from lifecycle.conversations import lines
from lifecycle.conversations.details import read_details
from lifecycle.conversations.entries import make_entries, new_nonce
from lifecycle.conversations.opening import open_for_reading
from lifecycle.errors import NotAllowed
from lifecycle.importers import importing, records, rows
from lifecycle.importers.totals import Totals
from lifecycle.keystore.models import DataKey
from reconciler.integrity import verify_integrity
from tests.support.company import said
from tests.support.importing import imported
from tests.support.install import sample

CHATS = [{"messages": [said(f"héllo {n}"), said("hi\u2028there", "assistant")]} for n in range(3)]
LINES = "\n".join(json.dumps(one, ensure_ascii=False) for one in CHATS)


@pytest.fixture
def load(acme, tmp_path):
    def load(content, **options):
        path = content
        if isinstance(content, str | bytes):
            path = tmp_path / "chats.jsonl"
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        report = imported(acme, path, **options)
        load.problems = report.problems
        return report.totals

    return load


def stored(acme):
    chats = [acme.items(node.id) for node in Node.objects.stored().order_by("id")]
    assert all(item.pop("id") for chat in chats for item in chat)
    return chats


def test_tau_bench_comes_back_equal(acme, load):
    folder = sample("openai-messages/tau-bench")
    runs = json.loads((folder / "gpt-4o-airline.json").read_text())
    assert load(folder) == Totals(200, 5308, 34, 0)
    assert stored(acme) == [run["traj"] for run in runs]
    assert verify_integrity(actor=acme.owner).findings == []
    hers = list_nodes(actor=acme.owner, scope=parse_scope("person:mia_li_3668", actor=acme.owner))
    assert hers.count() == sum(run["info"]["task"]["user_id"] == "mia_li_3668" for run in runs)
    assert len(acme.find("HAT136")) == sum("HAT136" in json.dumps(run) for run in runs)
    assert load(folder) == Totals(0, 0, 0, 200)


def test_the_cookbook_files(acme, load):
    assert load(sample("openai-messages/openai-cookbook")) == Totals(108, 328, 0, 0)
    first = open_for_reading(Node.objects.earliest("id").id, actor=acme.owner)
    assert read_details(first)["source"].keys() == {"tools", "parallel_tool_calls"}


@pytest.mark.parametrize("chunk", [1, 7, 1 << 20])
@pytest.mark.parametrize(
    "text",
    [
        LINES,
        "\ufeff" + LINES.replace("\n", "\r\n") + "\r\n",
        "\n\n" + LINES.replace("\n", "\n  \n") + "\n\n",
        json.dumps(CHATS),
        json.dumps(CHATS, indent=2),
        "\n".join(json.dumps(one, indent=1) for one in CHATS),
    ],
    ids=["lines", "windows", "blank lines", "array", "pretty array", "pretty objects"],
)
def test_a_file_reads_the_same_however_it_was_saved(acme, load, monkeypatch, text, chunk):
    monkeypatch.setattr(records, "_CHUNK", chunk)
    assert load(text).conversations == 3
    assert (load.problems, stored(acme)) == ([], [one["messages"] for one in CHATS])
    assert load(LINES).skipped == 3


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b'{"messages": [{"role": "user", "content": "cut', "not valid JSON"),
        (b'{"messages": [', "not valid JSON"),
        (b'{"messages": [{"role": "user", "content": "\\ud800"}]}', "surrogate"),
        (b'{"messages": [{"role": "user", "content": "caf\xe9"}]}', "UTF-8"),
        (b'{"messages": [], "score": NaN}', "NaN"),
        (b'{"messages": [], "score": 1e999}', "1e999"),
        (b'{"messages": [{"content": "no role"}]}', "messages[0] needs a `role`"),
        (b'{"prompt": "other format"}', "`messages` or `traj`"),
        (b"[1, 2", "not valid JSON"),
        (b'{"messages": [], "x": %b}' % (b"[" * 70 + b"]" * 70), "64 levels"),
        (b'{"messages": ' + b"[" * 100_000, "64 levels"),
        (b'{"messages": [], "metadata": {"person": "a\\u0000"}}', "person"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_line_is_named_and_the_rest_are_stored(acme, load, bad, cause):
    first, *rest = LINES.encode().split(b"\n")
    assert load(b"\n".join([first, bad, *rest])).conversations == 3
    (problem,) = load.problems
    assert problem.line == 2
    assert cause in problem.message


def test_a_cut_off_array_keeps_what_was_whole_and_says_so(load):
    assert load(json.dumps(CHATS, indent=1)[:-30]).conversations == 2
    assert "the rest of the file was not read" in load.problems[0].message


def test_a_record_past_the_limit_is_refused(load, monkeypatch):
    monkeypatch.setattr(records, "_CHUNK", 100)
    monkeypatch.setattr(records, "MAX_RECORD_CHARS", 1000)
    assert load(json.dumps({"messages": [said("x" * 9000)]}) + "\n" + LINES).conversations == 3
    assert "over" in load.problems[0].message


def test_twins_are_two_and_nothing_hidden_comes_back(acme, load):
    text = LINES + "\n" + json.dumps(CHATS[0])
    assert load(text).conversations == 4
    acme.erase(acme.find("1")[0])
    trash(acme.find("2")[0], actor=acme.owner)
    assert load(text) == Totals(skipped=4)
    assert len(acme.find("hello")) == 2


def test_an_import_cut_off_after_its_keys_were_made_loses_nothing(acme, load, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(rows, "write_entries", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            load(LINES, person="ana")
    assert (Node.objects.count(), DataKey.objects.count()) == (0, 4)
    assert load(LINES, person="ana") == Totals(3, 6, 1, 0)
    assert (len(stored(acme)), DataKey.objects.count()) == (3, 4)


def test_a_long_conversation_over_several_batches(acme, load, monkeypatch):
    monkeypatch.setattr(importing, "_BATCH_CONVERSATIONS", 2)
    long = [said(f"m{n}") for n in range(2500)]
    load(LINES + "\n" + json.dumps({"messages": long}), agent="helper", space="Care")
    node = Node.objects.latest("id")
    assert (node.agent.name, node.space.name, stored(acme)[-1]) == ("helper", "Care", long)
    assert len({item["id"] for item in acme.items(node.id)}) == 2500


def test_only_an_owner_imports(acme, tmp_path):
    with pytest.raises(NotAllowed):
        imported(acme, tmp_path, actor=acme.steward)


def test_indented_lines_after_a_bad_one_are_read(load):
    assert load("{oops\n " + LINES.replace("\n", "\n ")).conversations == 3


def test_a_bad_number_spoils_only_its_own_record_of_an_array(load):
    assert load(json.dumps([{"messages": [], "n": float("nan")}, *CHATS])).conversations == 3
    assert len(load.problems) == 1


def test_an_empty_file_is_a_problem(load):
    load("")
    assert "no records" in load.problems[0].message


def test_the_erased_stays_out_whoever_it_is_given_to(acme, load):
    assert [load(LINES, person=who).conversations for who in ("ana", "bo")] == [3, 3]
    acme.erase(min(acme.find("1")))
    assert [load(LINES, person=who).conversations for who in ("Ana", None)] == [2, 2]


@pytest.mark.parametrize("role", ["user", "assistant", "system"])
def test_a_plain_message_is_stored_as_any_other_would_be(role):
    for item in ({"role": role, "content": '100% "é"\n'}, {"content": "", "role": role}):
        (entry,) = make_entries([item], new_nonce(), clock.now(), b"")
        assert lines.encode_line(entry) == lines._encode_any(entry)
