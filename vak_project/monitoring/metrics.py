"""What Prometheus is given: the install's gauges, and this machine's counts of requests."""

import os
from collections.abc import Iterable

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from reconciler.gauges import read_gauges
from vak_project.monitoring.traffic import meters


class _Gauges(Collector):
    def collect(self) -> Iterable[Metric]:
        for gauge in read_gauges():
            family = GaugeMetricFamily(f"vak_{gauge.name}", gauge.meaning)
            for subject, value in gauge.values.items():
                family.add_sample(family.name, {gauge.label: subject} if gauge.label else {}, value)
            yield family


def exposition() -> bytes:
    requests = meters().registry
    # Under the supervisor, each web process counts in a file of its own there.
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(requests := CollectorRegistry())  # type: ignore[no-untyped-call]
    gauges = CollectorRegistry()
    gauges.register(_Gauges())
    return generate_latest(gauges) + generate_latest(requests)
