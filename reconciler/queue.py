"""The queue's table: the order of its tasks, and coming through the loss of its database."""

import time
from contextlib import suppress
from datetime import datetime
from typing import Any

from django.db import DatabaseError, InterfaceError
from django.db.models import Min
from django.utils import timezone
from django_q.brokers.orm import ORM
from django_q.conf import Conf
from django_q.models import OrmQ, Schedule
from django_q.tasks import async_task

from lifecycle import sql

_TAKE = """
    UPDATE django_q_ormq SET lock = %s WHERE id = (
        SELECT id FROM django_q_ormq WHERE lock < %s ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED
    ) RETURNING id, payload
"""


class Broker(ORM):  # type: ignore[misc]
    """The queue's own takes tasks in no order, and takes a lost connection for a crash."""

    # Whether tasks may have been lost, with an earlier worker or with the database.
    _must_recover = True

    @staticmethod
    def get_connection(list_key: str | None = None) -> Any:
        sql.drop_lost_connections()
        return ORM.get_connection(list_key)

    def dequeue(self) -> list[tuple[Any, ...]]:
        try:
            if sql.drop_lost_connections() or self._must_recover:
                async_task("reconciler.tasks.recover")
                self._must_recover = False
            taken = sql.run(_TAKE, [self.timeout(None), timezone.now()])
        except (DatabaseError, InterfaceError):
            self._must_recover = True
            time.sleep(0.5)
            return []
        if not taken:
            time.sleep(Conf.POLL)
        return taken

    def acknowledge(self, task_id: int) -> None:
        with suppress(DatabaseError, InterfaceError):  # It will run again, which is safe.
            super().acknowledge(task_id)


def waiting_since() -> datetime | None:
    """When the oldest task that no worker has taken, or the next heartbeat, is or was due."""
    due = OrmQ.objects.aggregate(at=Min("lock")), Schedule.objects.aggregate(at=Min("next_run"))
    return min((one["at"] for one in due if one["at"]), default=None)
