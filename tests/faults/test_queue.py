from django_q.models import OrmQ
from django_q.signing import SignedPackage

from lifecycle import clock
from reconciler import tasks
from reconciler.queue import Broker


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
