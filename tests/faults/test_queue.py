import pytest
from django.db import OperationalError, connection
from django_q.models import OrmQ
from django_q.signing import SignedPackage

from lifecycle import clock
from reconciler import tasks
from reconciler.actions import ActionKind
from reconciler.executors import EXECUTORS, Executor
from reconciler.models import LastTick, Setback
from reconciler.queue import Broker
from reconciler.tick import tick


def taken():
    broker, found = Broker(), []
    while batch := broker.dequeue():
        task = SignedPackage.loads(batch[0][1])
        found.append((task["func"].removeprefix("reconciler.tasks."), *task["args"]))
    return found


def test_tasks_are_taken_once_and_in_order_and_a_new_worker_recovers(acme, rival):
    taken()
    for company in (rival, acme):
        tasks.wake(company.id)
    oldest = OrmQ.objects.filter(lock__lte=clock.now()).earliest("id")
    oldest.save()  # Its row is now the last in the table.
    assert taken() == [("run_tick", str(rival.id)), ("run_tick", str(acme.id)), ("recover",)]


@pytest.mark.parametrize("is_noticed", [True, False])
def test_a_tick_that_loses_its_connection_does_nothing_more(acme, monkeypatch, is_noticed):
    def lose(work):
        connection.close()
        if is_noticed:
            raise OperationalError

    acme.approved(acme.talk("x"))
    monkeypatch.setitem(EXECUTORS, ActionKind.ERASE, Executor(lose))
    with pytest.raises(OperationalError, match="lost its connection"):
        tick(acme.id)
    assert (LastTick.objects.count(), Setback.objects.count()) == (0, 0)
