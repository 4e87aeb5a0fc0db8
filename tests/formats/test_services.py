"""What each format's reader makes of its service's records."""

import json

import pytest

from lifecycle.importers.shape import Split
from tests.formats.exports import (
    NOON,
    bundled,
    chatgpt,
    claude,
    discord,
    discord_message,
    folder,
    node,
    read,
    save,
    slack,
    slack_message,
    telegram,
    telegram_message,
    zipped,
)
from tests.support.install import sample


def test_chatgpt_keeps_every_branch_with_the_one_in_use_last(file):
    tree = chatgpt(
        kept=node("asked", "assistant", "new"),
        asked=node("root", "user", "why?", create_time=NOON + 1.25),
        dropped=node("asked", "assistant", "old", create_time=NOON + 2),
        loop=node("loop", "user", "lost"),
    )
    found = read(save(file, tree | {"current_node": "kept"}), person="bo")
    assert found.each("id") == ["asked", "dropped", "kept", "loop"]
    assert found.each("parent") == [None, "asked", "asked", None]
    assert found.each("abandoned") == [None, True, None, True]
    assert [turn.millis - NOON * 1000 for turn in found.turns] == [1250, 2000, 1250, 0]
    assert {turn.person for turn in found.turns} == {"bo"}


def test_chatgpt_without_a_branch_in_use_goes_by_time(file):
    later, earlier = (node("root", "user", "hi", create_time=NOON + n) for n in (2, 1))
    assert read(save(file, chatgpt(a=later, b=earlier))).each("id") == ["b", "a"]


def test_chatgpt_tools_uploads_and_owner(file):
    picture = {"content_type": "image_asset_pointer", "asset_pointer": "sediment://file_00000abc"}
    upload = {"attachments": [{"id": "file-Abc123Abc123Abc123", "name": "data.json"}]}
    thoughts = {"content_type": "thoughts", "thoughts": [{"summary": "Hm", "content": "So"}]}
    tree = chatgpt(
        a=node("root", "user", {"parts": [picture, "look"]}, metadata=upload),
        b=node("a", "assistant", {"content_type": "code", "text": "1+1"}, recipient="python"),
        c=node("b", "tool", {"content_type": "execution_output", "text": "2"}),
        d=node("c", "assistant", thoughts, metadata={"user_context": "Be terse"}),
    )
    files = {
        "conversations.json": [tree],
        "user.json": {"id": "user-1", "email": "Ana@Example.com"},
        "file-Abc123Abc123Abc123-data.json": b"{not history",
        "user-1/file_00000abc-x.png": b"png",
    }
    found = read(zipped(file, files), person="bo")
    assert (found.problems, found.each("content")) == ([], ["look", None, "2", "Hm\nSo"])
    assert found.items[1]["tool_calls"][0]["function"] == {"name": "python", "arguments": "1+1"}
    assert found.items[2]["tool_call_id"] == found.items[1]["tool_calls"][0]["id"]
    assert found.files == {"data.json": b"{not history", "file_00000abc-x.png": b"png"}
    assert "Be terse" in found.stored
    assert (found.parts[0].person, "not used" in found.notes) == ("email:ana@example.com", True)


def test_claude_blocks(file):
    chat = claude()
    chat["chat_messages"][0]["attachments"] = [{"file_name": "a.txt", "extracted_content": "hush"}]
    chat["chat_messages"][1] |= {
        "sender": "assistant",
        "parent_message_uuid": "m0",
        "content": [
            {"type": "thinking", "thinking": "Hm"},
            {"type": "tool_use", "id": "t", "name": "search", "input": {"q": "é"}},
            {"type": "tool_result", "tool_use_id": "t", "content": [{"text": "found"}]},
            {"type": "text", "text": "said 1"},
        ],
    }
    asked, answer = read(save(file, [chat])).items
    assert (asked["role"], asked["attachments"][0]["extracted_content"]) == ("user", "hush")
    assert [part["type"] for part in answer["content"]] == ["thinking", "tool_result", "text"]
    assert answer["tool_calls"][0]["function"] == {"name": "search", "arguments": '{"q":"é"}'}
    assert (answer["parent"], json.dumps(answer).count("said 1")) == ("m0", 1)


@pytest.mark.parametrize(
    ("person", "people"), [(None, ["claude:a2", "claude:a3"]), ("bo", ["bo", "claude:a3"])]
)
def test_each_claude_account_is_a_person(person, people, file):
    files = {
        "conversations.json": [claude(account=one) for one in ("a1", "a2", "a3")],
        "users.json": [{"uuid": "a1", "email_address": "ana@example.com"}],
    }
    found = read(zipped(file, files), person=person)
    assert [part.person for part in found.parts] == ["email:ana@example.com", *people]


def test_slack_refers_to_a_quoted_message_and_keeps_no_copy(file):
    parent = slack_message(0, text="hush", thread_ts=f"{NOON}.000100")
    ts, link = parent["ts"], "https://club.slack.com/archives/C1/p1"
    copy = {"ts": ts, "text": "hush", "fallback": "Ana: hush", "author_name": "Ana"}
    theirs = {"id": "F1", "user": "U1", "preview": "hush"}
    quoting = [
        {"subtype": "thread_broadcast", "thread_ts": ts, "root": parent},
        {"attachments": [copy | {"is_share": True, "channel_id": "C1"}]},
        {"attachments": [copy | {"from_url": link}, {"title": "A page"}]},
        {"subtype": "reply_broadcast", "attachments": [copy]},
        {"subtype": "pinned_item", "item": parent, "attachments": [copy]},
        {"files": [theirs], "reactions": [{"name": "eyes", "users": ["U1"], "count": 1}]},
    ]
    replies = [slack_message(n, "U2", **more) for n, more in enumerate(quoting, 1)]
    found = read(zipped(file, slack([parent, *replies])))
    first, *others = found.items
    assert first == {"id": ts, "role": "user", "content": "hush", "name": "Ana"}
    assert [word for word in ("hush", "Ana", "U1") if word in json.dumps(others)] == []
    assert (others[0]["parent"], others[1]["quotes"]) == (ts, [{"id": ts, "channel": "C1"}])
    assert "A page" in found.stored
    assert [turn.person for turn in found.turns] == ["slack:U1", *["slack:U2"] * 6]


def test_slack_edits_bots_files_and_direct_messages(tmp_path):
    edit = {"type": "message", "subtype": "message_changed", "ts": f"{NOON + 5}.0", "text": "new"}
    bot = {"type": "message", "subtype": "bot_message", "ts": f"{NOON}.1", "username": "ci"}
    files = slack([slack_message(0, files=[{"id": "F1", "name": "a.json", "user": "U1"}])]) | {
        "general/2024-02-01.json": [edit | {"original": slack_message(0)}, bot],
        "__uploads/F1/a.json": b"{",
        "mpims.json": [{"id": "G1", "name": "mpdm-ana--bo-1"}],
        "mpdm-ana--bo-1/2024-01-31.json": [slack_message(0)],
    }
    found = read(folder(tmp_path, files))
    assert (found.problems, found.notes, found.files) == ([], "", {"a.json": b"{"})
    assert [len(part.items) for part in found.parts] == [3, 1]
    assert [turn.person for turn in found.turns] == ["slack:U1", "slack:U1", None, "slack:U1"]
    assert found.items[1]["source"]["earlier_text"] == "said 0"
    assert found.items[2]["role"] == "assistant"
    assert ("#general" in found.stored, "mpdm" in found.stored) == (True, False)


def test_telegram_messages(file):
    text = ["see ", {"type": "text_link", "text": "this", "href": "https://example.com"}]
    pin = {"id": 3, "type": "service", "actor_id": "channel5", "action": "pin_message"}
    messages = [
        telegram_message(1, text=text, from_id=1),
        telegram_message(2, reply_to_message_id=1),
        pin | {"date": "2024-01-31T12:00:03"},
    ]
    found = read(save(file, {"left_chats": {"list": [telegram(messages=messages)]}}))
    assert found.each("content") == ["see this", "said 2", "pin message"]
    assert (found.each("parent"), "https://example.com" in found.stored) == (
        [None, "1", None],
        True,
    )
    assert [turn.person for turn in found.turns] == [*["telegram:user1"] * 2, "telegram:channel5"]
    assert (found.turns[2].millis, "UTC" in found.notes) == ((NOON + 3) * 1000, True)


def test_two_accounts_chats_with_one_friend_are_two(file):
    def chat(owner):
        messages = [telegram_message(1, from_id="user7"), telegram_message(2, from_id=owner)]
        return telegram(messages=messages, type="personal_chat")

    account = {"personal_information": {"user_id": 1}, "chats": {"list": [chat("user1")]}}
    mine, theirs, whole = (read(save(file, one)) for one in (chat("user1"), chat("user2"), account))
    assert whole.ids == mine.ids != theirs.ids
    assert "Trip" not in mine.stored


def test_a_telegram_group_is_not_the_channel_with_its_number(file):
    kinds = ("private_group", "private_channel", "public_channel")
    group, private, public = (read(save(file, telegram(type=kind))).ids for kind in kinds)
    assert group != private == public


def test_discord_refers_to_others_and_keeps_no_copy(tmp_path):
    bo, copy = {"id": "2", "name": "bobby"}, {"content": "hush"}
    to = {"messageId": "0", "channelId": "7"}
    messages = [
        discord_message(1, type="Reply", reference=to, mentions=[bo], referencedMessage=copy),
        discord_message(2, reference=to | {"type": "Forward"}, forwardedMessage=copy),
        discord_message(3, reactions=[{"count": 1, "users": [bo]}], interaction={"user": bo}),
        discord_message(3, attachments=[{"url": "a.json_Files\\b%20c.json", "fileName": "b.json"}]),
    ]
    files = {"a.json": discord(messages=messages), "a.json_Files/b c.json": b"{"}
    found = read(folder(tmp_path, files))
    assert ("hush" in found.stored, "bobby" in found.stored) == (False, False)
    assert (found.items[0]["parent"], found.items[1]["quotes"][0]["id"]) == ("0", "0")
    assert (found.problems, len(set(found.keys)), found.files) == ([], 4, {"b.json": b"{"})
    assert (found.turns[0].person, found.turns[0].millis) == ("discord:1", NOON * 1000 + 500)


def test_discords_own_package(file):
    sent = {"ID": 0, "Timestamp": "2024-01-31 12:00:00", "Contents": "said 0", "Attachments": ""}
    files = {
        "Account/user.json": {"id": "1"},
        "Activity/analytics/events.json": b"{",
        "Messages/index.json": {"7": "trip"},
        "Messages/c7/channel.json": {"id": "7", "name": "trip", "guild": {"id": "9"}},
        "Messages/c7/messages.json": [sent],
    }
    found = read(zipped(file, files))
    assert (found.problems, found.each("content")) == ([], ["said 0"])
    assert (found.turns[0].person, found.turns[0].millis) == ("discord:1", NOON * 1000)
    assert found.keys == read(save(file, discord(1))).keys


def test_sharegpt_roles_and_calls(file):
    turns = [
        ("Ana", "hi"),
        ("function_call", '[{"name": "f", "arguments": {"a": 1}}, {"name": "g"}]'),
        ("observation", "one"),
        ("observation", {"two": 2}),
        ("function_call", "not JSON"),
    ]
    record = {"conversations": [{"from": who, "value": said} for who, said in turns], "tools": "[]"}
    found = read(save(file, [record, {"conversations": [{"from": "gpt"}]}]))
    assert found.each("role") == ["user", "assistant", "tool", "tool", "assistant"]
    assert found.each("content") == ["hi", None, "one", '{"two":2}', "not JSON"]
    assert found.each("tool_call_id")[2:4] == [call["id"] for call in found.items[1]["tool_calls"]]
    assert found.parts[0].details == {"source": {"tools": "[]"}}
    assert "conversations[0]: Object missing required field `value`" in found.problems[0].message


def test_a_bundle_keeps_whose_turn_it_was_and_what_was_hidden(file):
    record = bundled() | {"state": "trashed", "source": {"tools": []}}
    record["turns"][1] |= {"person": "bo", "retracted": True}
    found = read(zipped(file, {"conversations.jsonl": record, "memories.jsonl": {"id": "mem_1"}}))
    assert (found.problems, found.items) == ([], record["messages"])
    assert [(turn.person, turn.retracted) for turn in found.turns] == [("ana", False), ("bo", True)]
    assert found.parts[0].details == {"metadata": {"title": "Trip"}, "source": {"tools": []}}
    assert found.parts[0].trashed


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("chatgpt/sanand0", (6, 84, 1)),
        ("chatgpt/polylogue", (1, 8, 1)),
        ("chatgpt/context-carry", (2, 5, 1)),
        ("claude/simonw", (2, 22, 1)),
        ("claude/context-carry", (1, 3, 1)),
        ("slack/langchain/slack_export.zip", (3, 5, 1)),
        ("slack/slackdump-AGPL/source_export.zip", (1, 16, 4)),
        ("telegram/chat-history-manager/telegram_2021-05", (1, 3, 3)),
        ("telegram/chat-history-manager/telegram_2023-01", (1, 6, 3)),
        ("telegram/chat-history-manager/telegram_2025-12", (2, 6, 3)),
        ("telegram/langchain", (1, 4, 2)),
        ("discord/chat-analytics-AGPL/GC_3A_5M.json", (1, 6, 3)),
        ("discord/chat-analytics-AGPL/SV_5A_5M.json", (1, 5, 2)),
        ("sharegpt/llama-factory", (600, 3794, 1)),
    ],
)
def test_public_samples_give_their_counts(name, counts):
    found = read(sample(name), person="owner")
    people = {one.person for part in found.parts for one in part.turns or [part]}
    assert (found.problems, (len(found.ids), len(found.items), len(people))) == ([], counts)


def test_a_message_that_telegram_could_not_export_takes_the_time_before_it(file):
    messages = [telegram_message(1), {"id": 2, "type": "unsupported"}]
    found = read(save(file, telegram(messages=messages)), split=Split.DAY)
    assert (found.problems, found.each("role")) == ([], ["user", "system"])
    assert found.turns[1].millis == found.turns[0].millis
