"""The `vak traces` group."""

from typing import Any
from uuid import UUID

import click

from lifecycle.telemetry.models import Signal, TraceRecord
from lifecycle.telemetry.reading import MOST_SHOWN, get_trace, list_records
from vak_project.cli.calls import Call, limit_option, with_call
from vak_project.documents.traces import TraceRecordDocument


@click.group()
def traces() -> None:
    """Read the spans and logs that runtimes have sent."""


@traces.command("list")
@click.option("--logs", is_flag=True, help="In place of spans.")
@click.option("--trace", "trace_id", type=click.UUID, metavar="ID")
@click.option("--run", "run_id", type=click.UUID, metavar="ID")
@click.option("--agent", metavar="NAME")
@click.option("--failed", is_flag=True, help="Only errors.")
@limit_option
@with_call
def list_(call: Call, logs: bool, limit: int, **wanted: Any) -> None:
    """List them, last to arrive first."""
    found = list_records(Signal.LOG if logs else Signal.SPAN, **wanted, actor=call.actor)
    rows = TraceRecordDocument.list_of(found[: limit or None], call.actor)
    readable = ({"milliseconds": f"{row['milliseconds']:,.1f}"} for row in rows)
    columns = ("started_at", "agent", "name", "failed", "milliseconds", "trace_id")
    call.show_table(rows, columns, "There is none.", readable)


@traces.command()
@click.argument("trace_id", metavar="ID", type=click.UUID)
@with_call
def show(call: Call, trace_id: UUID) -> None:
    """Show one trace's spans as a tree, and then its logs."""
    found = get_trace(trace_id, actor=call.actor)
    lines = [
        *(
            f"{'  ' * bar.depth}{_line(bar.span)} ({bar.span.milliseconds:,.1f} ms)"
            for bar in found.bars
        ),
        *(f"{log.started_at:%H:%M:%S} {_line(log)}" for log in found.logs),
        *[f"It is cut at {MOST_SHOWN:,} of each."] * found.is_cut,
    ]
    records = [*(bar.span for bar in found.bars), *found.logs]
    call.show(TraceRecordDocument.list_of(records, call.actor), lines)


def _line(record: TraceRecord) -> str:
    attributes = (f"{name}={value}" for name, value in record.attributes.items())
    return " ".join([record.name or record.signal, *["FAILED"] * record.failed, *attributes])
