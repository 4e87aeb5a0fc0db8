"""The times that a cron expression names, in a time zone."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from lifecycle import clock
from lifecycle.errors import InvalidInput
from lifecycle.runs.models import LONGEST_CRON


@cache
def zones() -> list[str]:
    return sorted(available_timezones() - {"localtime", "Factory"})


def checked_cron(cron: str, timezone: str) -> str:
    if timezone not in zones():
        raise InvalidInput("Give a time zone such as Europe/Berlin or UTC.", param="timezone")
    fields = cron.split()
    if len(fields) != 5 or len(cron) > LONGEST_CRON:
        raise InvalidInput(
            "`cron` has five fields: minute, hour, day, month and weekday, in at most "
            f"{LONGEST_CRON} characters.",
            param="cron",
        )
    try:
        next(slots_after(cron, timezone, clock.now()))
    except CronSimError as error:
        raise InvalidInput(f"`cron` can't be read: {str(error).lower()}.", param="cron") from None
    except StopIteration:
        raise InvalidInput("`cron` names no date that comes.", param="cron") from None
    return " ".join(fields)


def slots_after(cron: str, timezone: str, after: datetime) -> Iterator[datetime]:
    """In UTC, each later than the last. A fixed time that the clocks skip or repeat comes once."""
    for local in CronSim(cron, after.astimezone(ZoneInfo(timezone))):
        if (slot := local.astimezone(UTC)) > after:
            yield slot
            after = slot
