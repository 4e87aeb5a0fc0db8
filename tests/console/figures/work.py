"""The screens of what agents store and do."""

from collections import Counter

from governance.retention.labels import list_labels
from governance.retention.telemetry import telemetry_use
from governance.workdirs import list_removals
from lifecycle.artifacts.reading import get_artifact
from lifecycle.catalog.graph import graph_of
from lifecycle.catalog.listing import list_nodes
from lifecycle.catalog.nodes import get_node
from lifecycle.channels.endpoints import list_endpoints
from lifecycle.conversations.forensics import forensics_of
from lifecycle.documents.reading import documents_waiting, list_documents
from lifecycle.ledgers.entries import list_entries
from lifecycle.ledgers.models import Ledger
from lifecycle.ledgers.spending import spending, with_spending
from lifecycle.phrases import counted, money, size
from lifecycle.runs.requests import get_run, list_runs
from lifecycle.runs.schedules import standings
from lifecycle.telemetry.reading import list_records
from lifecycle.tracked.items import list_items
from tests.console.figures.governing import item, periods, records_of
from vak_project.console.tags import duration, spaced


def conversations(ask):
    for row in ask("nodes?kind=conversation", list_nodes):
        yield f"{row['messages']} {size(row['bytes'])}"


def transcript(ref, ask):
    yield f"· {counted(ask(f'nodes/{ref}', get_node)['messages'], 'message')}"


def forensics(ref, ask):
    yield from transcript(ref, ask)
    found = ask(f"conversations/{ref}/forensics", forensics_of)
    yield f"Segments {found['segment_count']}, with {size(found['segment_bytes'])}"
    yield f"under {counted(found['key_count'], 'key')}"
    yield "Messages {messages}, with {sealed} sealed and {retracted} retracted".format(**found)
    for one in found["segments"]:
        yield from (f"{one['start'] + 1} to {one['stop']}", size(one["bytes"]))


def lineage(ref, ask):
    yield from transcript(ref, ask)
    related = [one for one in ask(f"lineage/{ref}", graph_of)["nodes"] if one["id"] != ref]
    yield counted(len(related), "related item")
    for one in related:
        yield from item(ask, one)
        if abs(one["depth"]) > 1:
            yield from [f"{abs(one['depth'])} steps away"] * 2


def lifecycle(ref, ask):
    yield from transcript(ref, ask)
    node = ask(f"nodes/{ref}", get_node)
    yield f"{counted(node['messages'], 'message')} in {size(node['bytes'])}"
    yield from periods(ask("data/labels", list_labels))
    asked = [one["id"] for one in ask("data/erasure") if one["scope"].endswith(ref)]
    yield from records_of(ask, *(f"subject={one}" for one in (ref, *asked)))


def queues(ask):
    waiting = ask("data/status", documents_waiting)["documents_waiting"]
    yield from (f"Quarantine {waiting['quarantined']}", f"Lost a source {waiting['flagged']}")


def memories(which, ask):
    yield from queues(ask)
    sizes = {one["id"]: one["bytes"] for one in ask("nodes?limit=1000")}
    for row in ask(f"documents?status={which}", list_documents):
        yield size(sizes.get(row["id"]) or ask(f"nodes/{row['id']}")["bytes"])
        yield from [f"Version {row['version']}"] * (row["version"] > 1)


def memory(ref, ask):
    found = ask(f"memories/{ref}/history")
    (version,) = found["versions"]
    yield from (f"Version {version['version']}", f"Feedback {version['votes']}")
    yield from (version["preprocessing"], f"At revision {version['revision']}")
    yield from (one["version"] for one in found["events"])


def shelf(kind, ask):
    for row in ask(f"nodes?kind={kind}", list_nodes):
        yield from item(ask, row)


def artifact(ref, ask):
    found = ask(f"library/{ref}", get_artifact)
    yield from (f"Version {found['version']}", f"on version {found['version']}")
    yield f"{found['media_type']}, {size(found['bytes'])}"
    for one in found["versions"]:
        yield from (f"Version {one['version']}", size(one["bytes"]))
    yield from (one["version"] for one in found["history"])


def executions(ask):
    yield f"{counted(len(ask('removals', list_removals)), 'execution')} that a runtime"
    yield from (f"Exit code {one['exit_code']}" for one in ask("executions", list_items))


def endpoint(endpoint_id, ask):
    (found,) = [one for one in ask("endpoints", list_endpoints) if one["id"] == endpoint_id]
    yield f"Kept out {counted(found['denied_senders'], 'sender')}"
    for route in ("senders", "deliveries"):
        own = [one["state"] for one in ask(route, list_items) if one["endpoint"] == endpoint_id]
        yield from (f"{n} {state.replace('_', ' ')}" for state, n in Counter(own).items())


def cost(row):
    return money(row["cost_micros"], row["currency"])


def runs(query, ask):
    for row in ask(f"runs?limit=25&{query}", list_runs, with_spending):
        yield from [duration(row["seconds"])] if row["seconds"] is not None else []
        yield from map(cost, row["spent"])


def spans(rows):
    for row in rows:
        named = (f"{name.replace('_', ' ')} {value}" for name, value in row["attributes"].items())
        yield from filter(None, [" · ".join(named), f"{row['milliseconds']:,.1f} ms"])


def run(run_id, ask):
    found, entries = (
        ask(f"runs/{run_id}", get_run),
        {one: ask(f"ledgers/{one}?run={run_id}", list_entries) for one in Ledger.values},
    )
    (spent,) = found["spent"]
    yield f"after {duration(found['seconds'])}"
    yield f"{cost(spent)} , for {counted(len(entries['cost']), 'call')}"
    yield "with {input_tokens:,} tokens in and {output_tokens:,} out".format(**spent)
    yield from (f"{name.title()} ledger {len(rows)}" for name, rows in entries.items() if rows)
    for one in ask("deliveries"):
        yield from item(ask, ask(f"nodes/{one['id']}")) if one["run"] == run_id else ()
    yield from spans(own := ask(f"runs/{run_id}/spans", list_records))
    total = {
        name: sum(one["attributes"].get(name, 0) for one in own)
        for name in ("input_tokens", "output_tokens", "cost_micros")
    }
    yield "{input_tokens:,} input tokens · {output_tokens:,} output tokens".format(**total)
    yield money(total["cost_micros"])


def record(row):
    yield f"{round(100 * row['success_rate'])}% completed"
    yield from (f"{number} skipped: {spaced(reason)}" for reason, number in row["skipped"].items())


def schedules(ask):
    yield "Last 30 days"
    for row in ask("schedules", standings):
        yield from record(row)


def schedule(schedule_id, ask):
    yield "Last 30 days"
    yield from record(ask(f"schedules/{schedule_id}", standings))
    yield from runs(f"schedule={schedule_id}", ask)


def telemetry(ask):
    found = ask("data/telemetry", telemetry_use)
    yield f"{found['records']} spans and logs"
    yield "The newest {most_records:,} are kept, for {days_kept} days".format(**found)


def traces(ask):
    yield from telemetry(ask)
    yield from spans(ask("traces?limit=25", list_records))


def finops(query, ask):
    days = ask(f"finops?by=day&{query}", spending)
    calls, read, written, micros = (
        sum(one[name] for one in days)
        for name in ("calls", "input_tokens", "output_tokens", "cost_micros")
    )
    yield from (f"Cost {money(micros, 'USD')}", f"Calls to models {calls}")
    yield f"Tokens in and out {read:,} / {written:,}"
    yield f"Cost by day {cost(max(days, key=lambda one: one['cost_micros']))}"
    yield f"The figures for {counted(len(days), 'day')}"
    yield from (f"{one['calls']} {cost(one)}" for one in days)
    for by in ("agent", "model", "run"):
        for one in ask(f"finops?by={by}&{query}", spending):
            yield "{calls} {input_tokens:,} {output_tokens:,} ".format(**one) + cost(one)


def ledger(name, ask):
    for one in ask(f"ledgers/{name}?limit=25", list_entries):
        tokens = "{input_tokens:,} {output_tokens:,} ".format(**one)
        yield tokens + cost(one) if name == "cost" else duration(one["duration_ms"] / 1000)
