"""Running the three kinds of measurement, and printing them."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

import click

from benchmarks.measures import Row
from benchmarks.scale import contention, linear, steady
from benchmarks.scale.installs import sized

KINDS = ("steady", "contention", "linear")


def run(folder: Path, number: int, pool: list[str], kinds: Sequence[str]) -> None:
    with ExitStack() as running:
        both = [running.enter_context(sized(folder, n, pool)) for n in (number // 10, number)]
        sizes = [f"{vak.built.conversations:,}" for vak in both]
        for vak in both:
            built, stored = vak.built, vak.stored_bytes()
            click.echo(
                f"{built.conversations:,} conversations, {built.messages:,} messages, "
                f"{built.memories:,} memories, {built.holds:,} holds: {stored / 1e6:,.0f} MB"
            )
        if "steady" in kinds:
            for vak in both:
                vak.serve()
            _table(sizes, steady.measure(both))
        if "contention" in kinds:
            for vak in both:
                vak.stop()
            both[1].serve()
            rows = contention.measure(both[1], pool, number)
            _table(["idle", "busy"], ((row._replace(vak=row.peer or 0), row) for row in rows))
        if "linear" in kinds:
            for vak in both:
                vak.stop()
                vak.run("data", "gc")
            _table(sizes, zip(*map(linear.measure, both), strict=True))


def _table(headings: Sequence[str], pairs: Iterable[Sequence[Row]]) -> None:
    click.echo(f"\n| work | {' | '.join(headings)} | ratio |\n|---|---|---|---|")
    for first, second in pairs:
        ratio = f"{second.vak / first.vak:.1f}x" if first.vak else ""
        click.echo(f"| {first.work} | {_figure(first)} | {_figure(second)} | {ratio} |")


def _figure(row: Row) -> str:
    return f"{row.vak:,.{1 if row.vak < 20 else 0}f} {row.unit}" if row.vak else ""
