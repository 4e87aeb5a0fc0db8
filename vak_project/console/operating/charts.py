"""Where the marks of the growth chart go."""

from collections.abc import Sequence
from typing import NamedTuple

from governance.storage import Day

_WIDEST_BAR = 4.0


class Bar(NamedTuple):
    """Each measure is a percentage of the chart's size, as text that no locale rewrites."""

    day: Day
    x: str
    y: str
    width: str
    height: str


class Chart(NamedTuple):
    days: Sequence[Day]
    bars: list[Bar]
    most: int


def chart_of(days: Sequence[Day]) -> Chart | None:
    """Bars, not a line, so that a day without a measurement is a gap."""
    if not days:
        return None
    first, most = days[0].day, max(one.bytes for one in days)
    span = (days[-1].day - first).days
    width = min(_WIDEST_BAR, 80 / (span + 1))
    bars = []
    for one in days:
        x = (100 - width) * (one.day - first).days / (span or 1)
        height = 100 * one.bytes / (most or 1)
        bars.append(Bar(one, *(f"{n:.2f}%" for n in (x, 100 - height, width, height))))
    return Chart(days, bars, most)
