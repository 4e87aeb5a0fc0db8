"""The worker's processes: the queue's cluster, which ends whole if any of them is killed."""

import logging
import os
import signal
from multiprocessing.process import BaseProcess

from django_q import cluster

logger = logging.getLogger(__name__)


class _Sentinel(cluster.Sentinel):  # type: ignore[misc]
    """A killed process never lets go of the locks that the pool shares.

    The queue would replace it and then wait for ever. The supervisor starts a whole new pool.
    """

    def guard(self) -> None:
        # The guard's own loop may be waiting for such a lock.
        signal.signal(signal.SIGCHLD, lambda *_: self._end_if_any_was_killed())
        super().guard()

    def reincarnate(self, process: BaseProcess) -> None:
        self._end_if_any_was_killed()
        super().reincarnate(process)

    def _end_if_any_was_killed(self) -> None:
        children = (*self.pool, self.monitor, self.pusher) if os.getpid() == self.pid else ()
        if any((child.exitcode or 0) < 0 for child in children):
            logger.error("One of the worker's processes was killed")
            os._exit(1)


def work() -> None:
    """Start the pool. It runs until SIGTERM, and then finishes the tasks that it has taken."""
    cluster.Sentinel = _Sentinel
    cluster.Cluster().start()
