"""The routes and commands that scripts may rely on."""

import click
from django.urls import Resolver404, resolve

from vak_project.cli.main import main

ROUTES = """
    GET data/status, GET data/usage, GET data/lifecycle/plan, POST data/lifecycle/tick,
    GET data/lifecycle/transitions, GET data/integrity, POST data/integrity/verify,
    POST data/catalog/rebuild,
    GET data/labels, POST data/labels, GET data/labels/{id}, PUT data/labels/{id},
    POST data/labels/{id}/attach, POST data/labels/{id}/detach, GET data/labels/effective,
    GET data/holds, POST data/holds, POST data/holds/{id}/release,
    POST data/erasure/preview, POST data/erasure, POST data/erasure/{id}/approve,
    POST data/erasure/{id}/cancel, GET data/erasure/{id}, GET data/erasure/{id}/receipt,
    POST data/export,
    GET data/keys, POST data/keys, POST data/keys/rotate, POST data/keys/escrow,
    GET data/backups, POST data/backups, POST data/backups/{id}/restore/preview,
    POST data/backups/{id}/restore,
    POST conversations/{id}/trash, POST conversations/{id}/restore,
    POST conversations/{id}/archive, POST conversations/{id}/unarchive,
    GET runs, GET runs/{id}, GET runs/{id}/spans, POST runs/{id}/cancel, POST runs/{id}/rerun,
    GET schedules, GET schedules/{id}/slots, POST schedules/{id}/pause, POST schedules/{id}/resume,
    POST schedules/{id}/run, POST schedules/{id}/backfill,
    GET search, GET lineage/{id}, GET nodes/{id}, GET library, GET data/sync
"""
COMMANDS = """
    data status, data usage, data plan, data gc --dry-run, data verify, data rebuild-catalog,
    data labels, data hold, data erase --scope --preview --confirm, data export --scope, data keys,
    data backup, data cat, data grep, runs, schedules, doctor --repair
"""


def listed(text):
    return [one.split() for one in text.split(",")]


def has_route(method, route):
    try:
        found = resolve("/v1/" + route.format(id="ID"))
    except Resolver404:
        return False
    # A fixed word mustn't pass for some other route's id.
    is_own = found.route == "v1/" + route.format(id="<str:id>")
    return is_own and hasattr(found.func.view_class, method.lower())


def has_command(*words):
    command, context = main, click.Context(main)
    for word in words:
        if word.startswith("--"):
            if not any(word in one.opts for one in command.params):
                return False
        elif (command := command.get_command(context, word)) is None:
            return False
    return True


def test_every_promised_route_exists():
    assert [one for one in listed(ROUTES) if not has_route(*one)] == []
    assert not has_route("GET", "data/labels/nothing")
    assert not has_route("PUT", "data/status")


def test_every_promised_command_exists():
    assert [one for one in listed(COMMANDS) if not has_command(*one)] == []
    assert not has_command("data", "nothing")
    assert not has_command("data", "gc", "--nothing")
