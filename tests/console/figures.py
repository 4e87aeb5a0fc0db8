"""Each screen beside an API route: both run one query, and the screen shows what the route says."""

import sys
from contextlib import contextmanager

from erasure.backups.creating import list_backups
from erasure.backups.syncing import remote_statuses
from erasure.requests import list_requests
from governance.exports.requests import list_exports
from governance.holds import list_holds
from governance.retention.outlook import outlook
from governance.retention.telemetry import telemetry_use
from governance.storage import shares
from lifecycle.catalog.listing import list_nodes, usage
from lifecycle.conversations.forensics import forensics_of
from lifecycle.keystore.custody import key_status
from lifecycle.ledgers.spending import spending, start_of_period
from lifecycle.phrases import money, size
from lifecycle.runs.requests import get_run, list_runs
from lifecycle.runs.schedules import standings
from lifecycle.telemetry.reading import list_records
from lifecycle.tenants.bindings import bindings_of
from reconciler.checklist import checklist
from reconciler.health import data_health
from reconciler.integrity import catalog_staleness, last_verification
from reconciler.plan import pending_plan
from tests.console.visitor import url, words


def each(text):
    """What the screen says of each row of a list."""
    return lambda answer: [text(row) for row in answer["data"]]


def health(found):
    return [
        f"Unread notices {found['unread_notices']} ",
        f"Open erasure requests {len(found['open_requests'])} ",
        f"Reviews waiting {found['reviews_waiting']} ",
        f"Memories in quarantine {found['documents_waiting']['quarantined']} ",
        f"Standing holds {found['standing_holds']} ",
        f"Unattributed conversations {found['unattributed']} ",
        f"Open incidents {found['open_incidents']} ",
    ]


def stored(row):
    messages = f"{row['entries']} " if row["kind"] == "conversation" else ""
    return f"{row['data_class'].capitalize()} {row['nodes']} {messages}{size(row['bytes'])}"


def spent(row):
    cost = money(row["cost_micros"], row["currency"])
    return f"{row['group']} {row['calls']} {row['input_tokens']:,} {row['output_tokens']:,} {cost}"


def by(field):
    def totals(found):
        rows = [row for row in found["shares"] if row[field]]
        owns = [[row for row in rows if row[field] == name] for name in {r[field] for r in rows}]
        return [f" {size(sum(row['bytes'] for row in own))} " for own in owns]

    return totals


def of_the_demo(api):
    """A screen, a route, their query, and what the screen should say, given the route's answer."""
    chat = api.get("/v1/nodes?kind=conversation").json()["data"][-1]["id"]
    run = next(one["id"] for one in api.get("/v1/runs").json()["data"] if one["spent"])
    space = next(one["id"] for one in api.get("/v1/spaces").json()["data"] if one["bindings"])
    narrowed = f"scope=space:{space}&active_since={start_of_period(7).date()}"
    return [
        (url("index"), "data/status", data_health, health),
        (url("index"), "data/usage", usage, each(stored)),
        (url("storage", workspace=space, time="7d"), f"data/usage?{narrowed}", usage, each(stored)),
        (
            url("conversations"),
            "nodes?kind=conversation",
            list_nodes,
            each(lambda row: f" {row['messages']} {size(row['bytes'])} "),
        ),
        (
            f"{url('conversations')}{chat}/forensics/",
            f"conversations/{chat}/forensics",
            forensics_of,
            lambda found: [size(one["bytes"]) for one in found["segments"]],
        ),
        (url("runs"), "runs?limit=25", list_runs, each(lambda row: row["id"][-8:])),
        (
            url("run", run),
            f"runs/{run}",
            get_run,
            lambda found: [f"with {one['input_tokens']:,} tokens in" for one in found["spent"]],
        ),
        (
            url("schedules"),
            "schedules",
            standings,
            each(lambda row: f"{round(100 * row['success_rate'])}% completed"),
        ),
        (url("artifacts"), "library", list_nodes, each(lambda row: row["title"])),
        (
            url("storage"),
            "data/storage",
            shares,
            lambda found: [
                f"Deduplication ratio {found['dedupe_ratio']:.2f}×",
                f"Search index {size(found['search_index_bytes'])}",
                *by("agent")(found),
            ],
        ),
        (url("lifecycle"), "data/lifecycle/plan", pending_plan, each(lambda row: row["reason"])),
        (
            url("integrity"),
            "data/integrity",
            last_verification,
            lambda found: [
                "{nodes} items and {audit_records} audit records".format(**found[check])
                for check in ("last_verification", "last_sample")
            ],
        ),
        (
            url("integrity"),
            "data/integrity",
            catalog_staleness,
            lambda found: [
                "entries, {index_current} current, {index_stale} stale".format(**found["catalog"])
            ],
        ),
        (
            url("retention"),
            "data/labels/expiring",
            outlook,
            lambda found: [
                "Within {days} days {erase} {archive} {review} {held} ".format(**one)
                for one in found["horizons"]
            ],
        ),
        (
            url("holds"),
            "data/holds",
            list_holds,
            lambda found: [one["reason"] for one in found["data"] if not one["released_at"]],
        ),
        (
            url("erasures"),
            "data/erasure",
            list_requests,
            each(lambda row: url("erasure", row["id"])),
        ),
        (
            url("keys"),
            "data/keys",
            key_status,
            lambda found: [f"{found['live_keys']} live data keys", found["signing_key_sha256"]],
        ),
        (url("spaces"), "data/storage", shares, by("space")),
        (
            url("spaces"),
            "spaces",
            bindings_of,
            lambda found: [one["git"] for row in found["data"] for one in row["bindings"]],
        ),
        (url("agents"), "data/storage", shares, by("agent")),
        (
            url("audit_export"),
            "data/export",
            list_exports,
            lambda found: [size(one["bytes"]) for one in found["data"] if one["kind"] == "audit"],
        ),
        (
            url("traces"),
            "traces?limit=5",
            list_records,
            each(lambda row: f"{row['milliseconds']:,.1f} ms"),
        ),
        (
            url("traces"),
            "data/telemetry",
            telemetry_use,
            lambda found: [f"{found['records']} spans", f"newest {found['most_records']:,} "],
        ),
        (url("finops"), "finops", spending, each(spent)),
        (
            url("finops", workspace=space, time="7d"),
            f"finops?space={space}&days=7",
            spending,
            each(spent),
        ),
        (
            url("checklist"),
            "data/setup",
            checklist,
            lambda found: [f"{sum(found['steps'].values())} of {len(found['steps'])} steps"],
        ),
    ]


def of_the_install():
    """Only the first tenant is shown these whole."""
    return [
        (url("backups"), "data/backups", list_backups, each(lambda row: size(row["bytes"]))),
        (
            url("sync"),
            "data/sync",
            remote_statuses,
            each(lambda row: f"Not yet pushed {row['pending_items']} changed item"),
        ),
    ]


@contextmanager
def running(query):
    """Fails unless the block calls that function."""
    called = set()
    sys.setprofile(lambda frame, event, _: event == "call" and called.add(frame.f_code))
    try:
        yield
    finally:
        sys.setprofile(None)
    assert query.__code__ in called, query.__name__


def check_figures(table, client, api):
    for screen, route, query, expected in table:
        with running(query):
            answer = api.get(f"/v1/{route}")
        with running(query):
            page = client.get(screen)
        figures, shown = expected(answer.json()), f"{words(page)} {page.text}"
        assert figures, route
        assert [one for one in figures if one not in shown] == [], screen
