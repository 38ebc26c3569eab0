"""The scheduler, on a virtual clock. A frame is (stream, number)."""

import itertools
import math
import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unvisor.engine.scheduler import Scheduler

USUAL = 0.005  # seconds for a frame


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


def scheduler_of(clock, rates, live_batch=4, tenants=None):
    scheduler = Scheduler(clock, live_batch, complete_batch=2, usual_cost=USUAL)
    for stream, rate in enumerate(rates):
        scheduler.add(stream, tenants[stream] if tenants else "all", rate, USUAL)
    return scheduler


def simulate(clock, scheduler, arrivals, frame_seconds, seconds, costs=None, stretch=1, gather=0.0, sizes=None):
    """A worker that takes `frame_seconds` for each frame, or each of a stream's `costs` in turn.

    On the clock it takes `stretch` times that. Returns (stream, age) for every frame that it serves.
    """
    arrivals, served = sorted(arrivals, reverse=True), []
    costs = {stream: itertools.cycle(each) for stream, each in (costs or {}).items()}

    def receive():
        while arrivals and arrivals[-1][0] <= clock.now:
            time, stream = arrivals.pop()
            scheduler.submit(stream, (stream, time), time)

    while clock.now < seconds:
        receive()
        clock.now += scheduler.gather_seconds(gather)
        receive()
        if batch := scheduler.take():
            if sizes is not None:
                sizes.append(len(batch))
            spent = {stream: next(costs[stream]) if stream in costs else frame_seconds for stream, _ in batch}
            clock.now += stretch * sum(spent.values())
            for stream, cost in spent.items():
                scheduler.charge(stream, cost)
            served += [(stream, clock.now - time) for stream, time in batch]
        else:
            clock.now = min(clock.now + scheduler.wait_seconds() + 1e-9, arrivals[-1][0] if arrivals else seconds)
    return served


def counts_of(served):
    return Counter(stream for stream, _ in served)


def recorded(streams, frames):
    return [(0.05, stream) for stream in streams for _ in range(frames)]


def steady(streams, rate, seconds, jitter=0.0):
    dice = random.Random(0)
    phases = {stream: dice.random() for stream in streams}
    return [
        ((frame + phase) / rate + dice.uniform(0, jitter), stream)
        for stream, phase in phases.items()
        for frame in range(int(rate * seconds))
    ]


def test_a_batch_does_not_wait_to_fill(clock):
    scheduler = scheduler_of(clock, [30, 30])
    assert (scheduler.take(), scheduler.wait_seconds()) == ([], math.inf)
    scheduler.submit(1, "only", 0)
    assert scheduler.wait_seconds() == 0
    assert scheduler.take() == ["only"]


def test_frames_that_are_about_to_come_share_a_batch_within_its_budget():
    def run(gather):
        clock, sizes = Clock(), []
        scheduler = scheduler_of(clock, [30] * 10, live_batch=8)
        served = simulate(clock, scheduler, steady(range(10), 30, 5), 0.001, 5.1, gather=gather, sizes=sizes)
        assert len(served) == 1500
        return sum(sizes) / len(sizes), max(age for _, age in served[50:])

    (alone, _), (gathered, oldest) = run(0), run(0.012)
    assert alone < 1.3 and gathered > 2.5 and oldest <= 0.012


def test_a_frame_waits_for_none_that_is_not_expected(clock):
    scheduler = scheduler_of(clock, [30, 30, 30])  # one sends, one has fallen silent, and one never began
    served = simulate(clock, scheduler, steady([0], 30, 3) + steady([1], 30, 1), 0.001, 3.1, gather=0.03)
    assert max(age for _, age in served[-50:]) < 0.0011


def test_a_backlog_s_batches_are_bounded_in_time(clock):
    scheduler = scheduler_of(clock, [30] * 8, live_batch=8)
    for stream in range(8):
        scheduler.submit(stream, stream, 0)
    assert 1 < len(scheduler.take()) <= 0.015 / USUAL


@pytest.mark.parametrize("rate", [12, 20, 28])
def test_a_slowed_stream_gets_its_rate_in_fresh_frames(clock, rate):
    served = simulate(clock, scheduler_of(clock, [rate]), steady([0], 30, 20, jitter=0.002), 0.001, 21)
    assert len(served) == pytest.approx(20 * rate, rel=0.04)
    assert max(age for _, age in served[:-1]) < 0.0011


def test_spare_time_goes_to_streams_that_were_granted_less_than_they_asked_for(clock):
    scheduler = Scheduler(clock, 8, 4, 0.002)
    for stream, asked in enumerate([30] * 2 + [60] * 10):
        scheduler.add(stream, "all", 30, 0.002, asked)
    served = simulate(clock, scheduler, steady(range(12), 60, 10), 0.002, 10)
    counts = counts_of(served)
    assert len(served) > 0.97 * 10 / 0.002 and max(age for _, age in served) < 0.033
    assert all(300 <= counts[stream] <= 310 for stream in (0, 1)) and min(counts[n] for n in range(2, 12)) > 330


def test_spare_time_never_takes_a_stream_past_what_it_asked_for_or_from_a_recording(clock):
    scheduler = scheduler_of(clock, [None])
    scheduler.add(1, "all", 10, USUAL, asked=30)
    assert counts_of(simulate(clock, scheduler, steady([1], 90, 10) + recorded([0], 2100), USUAL, 10))[1] <= 110
    scheduler.remove(0)
    later = [(10 + at, stream) for at, stream in steady([1], 90, 10)]
    assert 295 <= len(simulate(clock, scheduler, later, USUAL, 20)) <= 312


def test_a_newer_frame_takes_the_place_of_one_that_waits(clock):
    scheduler = scheduler_of(clock, [30, 30], live_batch=1)
    scheduler.submit(0, "old", 0)
    scheduler.submit(1, "other", 0)
    assert scheduler.submit(0, "new", 0) == ("old", False)
    assert scheduler.depth == 2
    assert [scheduler.take(), scheduler.take()] == [["new"], ["other"]]


def test_frames_above_the_rate_are_dropped_and_the_newest_never_is(clock):
    scheduler = scheduler_of(clock, [30])
    served = simulate(clock, scheduler, steady([0], 90, 10), 0.001, 11)
    assert 300 <= len(served) <= 312
    assert max(age for _, age in served[:-1]) < 1 / 90 + 0.002
    assert scheduler.depth == 0


def test_a_frame_that_waits_for_its_turn_is_dropped_as_over_the_rate(clock):
    scheduler = scheduler_of(clock, [30])
    while scheduler.submit(0, "early", 0) is None and scheduler.take():
        pass
    assert scheduler.submit(0, "later", 0) == ("early", True)
    assert 0 < scheduler.wait_seconds() <= 1 / 30


def test_jitter_within_the_rate_costs_no_frame_and_no_time(clock):
    served = simulate(clock, scheduler_of(clock, [30]), steady([0], 30, 20, jitter=0.03), 0.001, 21)
    assert len(served) == 600
    assert max(age for _, age in served) < 0.0021


def test_overload_is_shared_evenly_and_frames_stay_fresh(clock):
    served = simulate(clock, scheduler_of(clock, [60] * 10), steady(range(10), 60, 10), 0.004, 10)
    counts = Counter(stream for stream, _ in served).values()
    assert sum(counts) >= 0.99 * 10 / 0.004
    assert max(counts) - min(counts) <= 2
    assert max(age for _, age in served) < 0.05


def test_a_flood_from_one_stream_costs_the_others_nothing(clock):
    arrivals = steady([0], 1000, 5) + steady(range(1, 6), 30, 5)
    counts = Counter(stream for stream, _ in simulate(clock, scheduler_of(clock, [30] * 6), arrivals, 0.004, 6))
    assert [counts[stream] for stream in range(1, 6)] == [150] * 5


def test_recordings_take_the_spare_time_and_starve_no_live_stream(clock):
    scheduler = scheduler_of(clock, [30, None, None, None])
    backlog = [(0.0, stream) for stream in (1, 2, 3) for _ in range(1000)]
    served = simulate(clock, scheduler, backlog + steady([0], 30, 5), 0.004, 5.02)
    counts = Counter(stream for stream, _ in served)
    assert counts[0] == 150
    assert max(age for stream, age in served if stream == 0) <= 3 * 0.004 + 1e-6
    assert min(counts[1], counts[2], counts[3]) >= (5 / 0.004 - 150) / 3 - 1


def test_a_recording_keeps_its_order_with_one_frame_in_a_batch(clock):
    scheduler = scheduler_of(clock, [None])
    assert [scheduler.submit(0, number, 0) for number in range(3)] == [None] * 3
    assert [scheduler.take() for _ in range(4)] == [[0], [1], [2], []]


@settings(derandomize=True, deadline=None, max_examples=15)
@given(
    calls=st.integers(1, 5),
    hogs=st.integers(1, 8),
    hogs_rate=st.sampled_from([None, 5]),
    costs=st.lists(st.sampled_from([USUAL, 0.02, 0.04, 0.07, 0.15, 0.4]), min_size=1, max_size=6),
)
def test_calls_keep_their_frames_whatever_another_tenant_s_frames_cost(calls, hogs, hogs_rate, costs):
    clock, seconds, hogs = Clock(), 60, 1 if hogs_rate else hogs  # admission bounds the number of live ones
    scheduler = scheduler_of(clock, [30] * calls + [hogs_rate] * hogs, 3, ["calls"] * calls + ["hog"] * hogs)
    others = range(calls, calls + hogs)
    arrivals = steady(others, hogs_rate, seconds) if hogs_rate else recorded(others, 12_000 // hogs)
    arrivals += steady(range(calls), 30, seconds, jitter=0.002)
    counts = counts_of(simulate(clock, scheduler, arrivals, USUAL, seconds, dict.fromkeys(others, costs)))
    surprises = 2 * hogs * max(costs)  # it takes two frames to learn what a stream costs
    assert min(counts[stream] for stream in range(calls)) >= 30 * (0.985 * seconds - surprises)
    assert sum(counts[stream] for stream in others) >= 2


@pytest.mark.parametrize("cost", [0.025, 0.05])
def test_long_frames_fill_the_gaps_of_a_call_and_cost_it_nothing(clock, cost):
    arrivals = steady([0], 30, 10) + recorded([1], 1000)
    counts = counts_of(simulate(clock, scheduler_of(clock, [30, None]), arrivals, USUAL, 10.1, {1: [cost]}))
    assert counts[0] >= 298
    assert counts[1] * cost > 7


def test_a_frame_that_fits_no_gap_still_gets_its_turn_and_all_the_time_once_the_call_is_silent(clock):
    scheduler, costs = scheduler_of(clock, [30, None]), {1: [0.1]}
    during = counts_of(simulate(clock, scheduler, steady([0], 30, 60) + recorded([1], 500), USUAL, 60, costs))
    assert during[0] >= 0.985 * 1800 and during[1] >= 5
    assert counts_of(simulate(clock, scheduler, [], USUAL, 72, costs))[1] >= 99


def test_a_short_call_loses_nothing_to_a_recording_that_is_known_to_be_costly(clock):
    scheduler, costs = scheduler_of(clock, [30, None]), {1: [0.1]}
    simulate(clock, scheduler, recorded([1], 100), USUAL, 1, costs)
    call = [(clock.now + frame / 30, 0) for frame in range(180)]
    assert counts_of(simulate(clock, scheduler, call, USUAL, 7.5, costs))[0] == 180


def test_on_a_shared_core_a_frame_is_as_long_as_the_clock_says(clock):
    arrivals = steady([0], 30, 60) + recorded([1], 2000)
    served = simulate(clock, scheduler_of(clock, [30, None]), arrivals, USUAL, 60, {1: [0.04]}, stretch=3)
    assert counts_of(served)[0] >= 0.98 * 1800


def test_one_slow_frame_of_a_call_is_not_held_against_it(clock):
    costs = {0: [USUAL] * 30 + [0.2] + [USUAL] * 1000}
    counts = counts_of(simulate(clock, scheduler_of(clock, [30] * 3), steady(range(3), 30, 10), USUAL, 10.1, costs))
    assert counts[0] >= 293


def test_new_recordings_earn_a_tenant_no_more_overruns(clock):
    scheduler = scheduler_of(clock, [30] + [None] * 60, tenants=["call"] + ["hog"] * 60)
    hogs = range(1, 61)
    arrivals = steady([0], 30, 6) + recorded(hogs, 4)
    counts = counts_of(simulate(clock, scheduler, arrivals, USUAL, 6.1, dict.fromkeys(hogs, (0.1,))))
    assert counts[0] >= 180 - 4 * 3  # the two recordings of the first batch overrun twice each


def test_recordings_share_time_between_tenants_and_not_frames_between_streams(clock):
    scheduler = scheduler_of(clock, [None] * 9, tenants=["one"] + ["many"] * 8)
    costs = dict.fromkeys(range(1, 9), (0.05,))
    counts = counts_of(simulate(clock, scheduler, recorded(range(9), 5000), USUAL, 20, costs))
    assert counts[0] * USUAL == pytest.approx(10, rel=0.1)


def test_a_raised_rate_holds_at_once(clock):
    scheduler = scheduler_of(clock, [0.01])
    while scheduler.submit(0, "frame", 0) is None and scheduler.take():
        pass
    scheduler.pace(0, 30)
    assert scheduler.wait_seconds() <= 1 / 30


def test_a_removed_stream_leaves_nothing(clock):
    scheduler = scheduler_of(clock, [30, None])
    for stream in (0, 1):
        scheduler.submit(stream, "frame", 0)
        scheduler.remove(stream)
    assert (scheduler.take(), scheduler.depth) == ([], 0)


def test_the_frames_in_which_live_streams_calibrate_are_not_held_against_them():
    now = 0.0
    scheduler = Scheduler(lambda: now, 1, 1, usual_cost=0.005)
    for stream in range(4):
        scheduler.add(stream, "tenant", 30, 0.005)
    for cost in (0.045, 0.005, 0.005, 0.045, 0.005):
        now += 0.05
        for stream in range(4):
            scheduler.submit(stream, stream, now)
        for _ in range(4):
            (stream,) = scheduler.take()
            now += cost if stream == 0 else 0.005
            scheduler.charge(stream, cost if stream == 0 else 0.005)


def test_a_stream_is_not_blamed_for_the_slow_frames_that_shared_its_batches():
    now = [0.0]
    scheduler = Scheduler(lambda: now[0], 3, 2, usual_cost=0.005)
    for stream in range(6):
        scheduler.add(stream, "tenant", 30, 0.005)

    def serve(streams, cost):
        """Each stream sends a frame, and all that the scheduler then allows are restored."""
        now[0] += 1 / 30
        for stream in streams:
            scheduler.submit(stream, stream, now[0])
        served = []
        while batch := scheduler.take():
            each = sum(map(cost, batch)) / len(batch)
            now[0] += each * len(batch)
            for stream in batch:
                scheduler.charge(stream, each)
            served += batch
        return served

    for newcomers in ((1, 2), (3, 4)):  # whose first frames look for their cameras
        serve((0, *newcomers), lambda stream: 0.05 if stream else 0.005)
    for _ in range(3):
        serve(range(1, 6), lambda stream: 0.005)
    # The others' next frames are due, so there is no gap for a long one.
    assert serve([0], lambda stream: 0.005) == [0]
