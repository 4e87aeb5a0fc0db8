"""Where the marks of a chart by day go."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import Generic, NamedTuple, TypeVar

_WIDEST_BAR = 4.0
Day = TypeVar("Day")


class Bar(NamedTuple, Generic[Day]):
    """Each measure is a percentage of the chart's size, as text that no locale rewrites."""

    day: Day
    x: str
    y: str
    width: str
    height: str


class Chart(NamedTuple, Generic[Day]):
    days: Sequence[Day]
    bars: list[Bar[Day]]
    most: int


def chart_of(days: Sequence[Day], point: Callable[[Day], tuple[date, int]]) -> Chart[Day] | None:
    """Bars, not a line, so that a day without a measurement is a gap."""
    if not days:
        return None
    points = [*map(point, days)]
    first, most = points[0][0], max(amount for _, amount in points)
    span = (points[-1][0] - first).days
    width = min(_WIDEST_BAR, 80 / (span + 1))
    bars = []
    for one, (day, amount) in zip(days, points, strict=True):
        x = (100 - width) * (day - first).days / (span or 1)
        height = 100 * amount / (most or 1)
        bars.append(Bar(one, *(f"{n:.2f}%" for n in (x, 100 - height, width, height))))
    return Chart(days, bars, most)
