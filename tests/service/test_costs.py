"""Admission learns what frames cost, on a virtual clock."""

import pytest

from unvisor.engine.budget import Budget
from unvisor.engine.costs import Costs, FrontCost, Timesheet
from unvisor.engine.messages import REPORT_SECONDS


class Host:
    """One worker. Its frames take `own` seconds of CPU time, and `stretch` times that on the clock."""

    def __init__(self, canary, sharing=1):
        self.now = self.front_cpu = 0.0
        self.budget = Budget(target=0.9, whole=1, min_rate=10, frame_seconds=1)
        self.sheet, self.grants = Timesheet(lambda: self.now), {}
        self.costs = Costs(self.budget, FrontCost(lambda: self.now, lambda: self.front_cpu), sharing)
        self.costs.start_from(canary)

    def fill(self):
        while grant := self.budget.admit("all", 30, resumed=False):
            self.grants[len(self.grants)] = grant

    def run(self, seconds, own, stretch=1.0, front=0.0, first=None, age=0.01):
        """Returns the share of the worker's time that the grants then take."""
        for _ in range(round(seconds / REPORT_SECONDS)):
            ends = self.now + REPORT_SECONDS
            for stream, grant in self.grants.items():
                for number in range(round(grant.rate * REPORT_SECONDS)):
                    cost = first if first and not number else own
                    self.now, self.front_cpu = self.now + cost * stretch, self.front_cpu + front
                    self.sheet.charge(stream, cost, age)
            with self.sheet.aside():
                self.now = max(self.now, ends)
            self.costs.learn(self.sheet.hand_in(), self.grants)
            self.budget.rebalance()
            first = None
        return self.budget.granted_fps * own * stretch


@pytest.mark.parametrize("canary", [0.0005, 0.002, 0.006])
@pytest.mark.parametrize(("cost", "stretch"), [(0.5, 1.1), (1, 1.2), (1.2, 1.6)])
def test_a_worker_fills_to_its_target_on_a_machine_of_any_speed(canary, cost, stretch):
    host = Host(canary)
    for _ in range(4):
        host.fill()
        load = host.run(10, cost * canary, stretch)
    assert 0.8 < load < 0.96


def test_a_high_cost_is_remembered_for_the_next_crowd_and_then_forgotten():
    host = Host(0.002)
    host.fill()
    guessed = len(host.grants)
    host.run(30, 0.002, 1.9)
    for grant in host.grants.values():
        host.budget.release(grant)
    host.grants.clear()
    host.fill()
    assert len(host.grants) < guessed and host.budget.granted_fps * 0.0038 == pytest.approx(0.9, abs=0.04)
    host.grants.clear(), host.budget.grants.clear()
    host.run(120, 0)
    assert host.budget.frame_seconds == pytest.approx(Host(0.002).budget.frame_seconds, rel=0.01)


def test_a_worker_whose_frames_are_late_takes_fewer_until_they_are_on_time():
    host = Host(0.002)
    host.fill()
    assert host.run(10, 0.0028, age=0.04) < 0.89
    granted = host.budget.granted_fps
    host.fill()
    assert host.budget.granted_fps == granted
    host.run(20, 0.0028)
    host.fill()
    assert host.run(1, 0.0028) > 0.87


def test_a_stream_s_first_frame_slows_nobody():
    host = Host(0.002)
    host.fill()
    granted = host.budget.granted_fps
    host.run(0.5, 0.0028, first=0.05)
    assert host.budget.granted_fps >= granted


def test_neither_a_neighbour_nor_costly_streams_raise_the_price_without_bound():
    host = Host(0.002)
    host.fill()
    capacity = host.budget.capacity_fps
    host.run(30, 0.002, stretch=10)
    assert host.budget.capacity_fps > 0.65 * capacity
    host.run(30, 0.05)
    assert host.budget.frame_seconds <= 2 * 0.9 / capacity + 1e-9


def test_many_workers_are_granted_no_more_than_a_busy_front_can_pass():
    host = Host(0.0005, sharing=10)
    host.fill()
    host.run(20, 0.0005, front=0.0002)
    assert 3000 < 10 * host.budget.granted_fps < 5000


def test_a_front_that_passes_few_frames_is_no_measure():
    host = Host(0.005, sharing=10)
    host.fill()
    granted = host.budget.granted_fps
    host.run(20, 0.005, front=0.005)
    assert host.budget.granted_fps >= granted
