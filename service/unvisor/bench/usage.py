"""A server's CPU time and memory: from the operating system if it is ours, or else from its metrics."""

import time
import urllib.request
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import psutil
from prometheus_client.parser import text_string_to_metric_families

from unvisor.engine.messages import REPORT_SECONDS
from unvisor_models.errors import InputError


class Usage(NamedTuple):
    cpu_seconds: float
    memory_bytes: float  # resident, summed over processes, so shared libraries count once for each


Meter = Callable[[], Usage]


def process_usage(pid: int) -> Usage:
    """Of a process and everything that it has started, in user and kernel mode."""
    parent = psutil.Process(pid)
    family = [parent, *parent.children(recursive=True)]
    return Usage(sum(sum(each.cpu_times()[:4]) for each in family), sum(each.memory_info().rss for each in family))


def reported_usage(metrics_address: str) -> Usage:
    totals = scrape(metrics_address)
    return Usage(
        totals["process_cpu_seconds_total"] + totals["unvisor_worker_cpu_seconds_total"],
        totals["process_resident_memory_bytes"] + totals["unvisor_worker_memory_bytes"],
    )


def scrape(metrics_addresses: str) -> dict[str, float]:
    """Each metric, summed over its labels and the replicas, once the workers have reported all that they have done."""
    time.sleep(REPORT_SECONDS * 1.1)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    totals: dict[str, float] = defaultdict(float)
    for address in map(str.strip, metrics_addresses.split(",")):
        try:
            with direct.open(f"http://{address}/metrics", timeout=30) as reply:
                text = reply.read().decode()
        except OSError as error:
            raise InputError(f"Cannot read metrics from {address}: {error}") from error
        for family in text_string_to_metric_families(text):
            for sample in family.samples:
                totals[sample.name] += sample.value
    return totals
