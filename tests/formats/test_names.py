"""What a service writes of one person into another's message, or into a title."""

import pytest

from tests.formats import exports
from tests.formats.exports import discord_message, read, save, slack_message, telegram_message


def test_telegram_names_nobody_but_the_sender(tmp_path):
    messages = [
        telegram_message(1, type="service", action="invite_members", members=["Bodil"]),
        telegram_message(2, type="service", action="join_group_by_link", inviter="Bodil"),
        telegram_message(3, forwarded_from="Bodil", saved_from="Bodil"),
        telegram_message(4, forwarded_from="News", forwarded_from_id="channel5"),
    ]
    found = read(save(tmp_path / "result.json", exports.telegram(messages=messages)))
    assert "Bodil" not in found.stored
    assert found.items[2]["source"]["forwarded"] is True
    assert found.items[3]["source"]["forwarded_from"] == "News"


def test_discord_does_not_name_who_was_added_or_removed(tmp_path):
    messages = [
        discord_message(1, type="RecipientAdd", content="Added Bodil to the group."),
        discord_message(2, type="RecipientRemove", content="Removed Bodil from the group."),
        discord_message(3, type="RecipientRemove", content="Left the group."),
    ]
    found = read(save(tmp_path / "group.json", exports.discord(messages=messages)))
    assert found.each("content") == [
        "Added a recipient.",
        "Removed a recipient.",
        "Left the group.",
    ]


def test_a_discord_threads_name_is_its_starters(tmp_path):
    messages = [discord_message(7), discord_message(8)]
    thread = exports.discord(messages=messages, kind="GuildPublicThread")
    found = read(save(tmp_path / "thread.json", thread))
    assert "trip" not in str([found.parts[0].details, found.items[1]])
    assert found.items[0]["source"]["thread"] == "trip"


@pytest.mark.parametrize("is_listed", [False, True])
def test_a_slack_group_message_is_not_named_after_its_members(tmp_path, is_listed):
    files = exports.slack([slack_message(1)], name="mpdm-ana--bodil--cy-1")
    if not is_listed:
        del files["channels.json"]
    found = read(exports.zipped(tmp_path / "slack.zip", files))
    assert found.each("content") == ["said 1"]
    assert "bodil" not in found.stored
