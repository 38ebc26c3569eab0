"""Admission on a worker whose frames cost 10 ms, so that 80 frames a second fill its target."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unvisor.engine.budget import Budget

EVENTS = st.sampled_from(["new", "resumed", "leave"])


def new_budget():
    return Budget(target=0.8, whole=1, min_rate=10, frame_seconds=0.01)


def admit(budget, asked, resumed=False, tenant="all"):
    grant = budget.admit(tenant, asked, resumed)
    budget.rebalance()
    return grant


def rates(budget):
    return [grant.rate for grant in budget.grants]


def test_a_lower_rate_comes_before_refusal():
    budget = new_budget()
    for _ in range(3):
        admit(budget, 30)
    assert admit(budget, 30) is None
    assert rates(budget) == [30, 30, 20]
    assert budget.granted_fps == pytest.approx(budget.capacity_fps)


def test_a_stream_that_asks_for_less_than_the_least_rate_gets_it():
    budget = new_budget()
    admit(budget, 30), admit(budget, 30), admit(budget, 15)
    assert admit(budget, 30) is None
    assert admit(budget, 4.5).rate == 4.5


def test_rates_above_30_give_way_before_anyone_is_refused_and_come_back():
    budget = new_budget()
    admit(budget, 90)
    assert rates(budget) == [80]
    second = admit(budget, 90)
    assert rates(budget) == [50, 30]
    third = admit(budget, 30)
    assert admit(budget, 30) is None
    assert rates(budget) == [30, 30, 20]
    budget.release(second), budget.release(third)
    budget.rebalance()
    assert rates(budget) == [80]


def test_nobody_gives_way_to_a_stream_that_is_refused_all_the_same():
    budget = new_budget()
    admit(budget, 15), admit(budget, 30), admit(budget, 35)
    assert admit(budget, 30) is None
    assert rates(budget) == [15, 30, 35]


def test_an_idle_worker_takes_one_stream_of_a_model_too_heavy_for_the_least_rate():
    budget = new_budget()
    budget.frame_seconds = 0.13
    assert admit(budget, 30).rate == 6
    assert admit(budget, 30) is None


def test_resumed_streams_slow_the_others_until_all_are_at_the_least_rate():
    budget = new_budget()
    admit(budget, 40), admit(budget, 40)
    admit(budget, 40, resumed=True), admit(budget, 40, resumed=True)
    assert rates(budget) == [20] * 4
    assert sum(admit(budget, 40, resumed=True) is not None for _ in range(10)) == 5
    assert min(rates(budget)) == 10


def test_rates_rise_again_when_room_appears():
    budget = new_budget()
    first, _, _ = (admit(budget, 30) for _ in range(3))
    budget.release(first)
    budget.rebalance()
    assert rates(budget) == [30, 30]


def test_a_stream_that_proves_costly_pays_for_it_alone():
    budget = new_budget()
    _, costly = admit(budget, 30), admit(budget, 30)
    costly.frame_seconds = 0.05
    budget.rebalance()
    assert rates(budget) == [30, 10]


def test_a_crowd_of_costly_streams_gets_no_more_time_than_it_was_admitted_to():
    budget = new_budget()
    admit(budget, 30), admit(budget, 30)
    for costly in [admit(budget, 1) for _ in range(20)]:
        costly.frame_seconds = 0.1
    budget.rebalance()
    assert rates(budget) == pytest.approx([30, 30] + [0.1] * 20)


def test_a_machine_that_slows_down_slows_every_stream():
    budget = new_budget()
    for grant in [admit(budget, 40), admit(budget, 40)]:
        grant.frame_seconds = 0.02
    budget.rebalance()
    assert rates(budget) == [20, 20]


def test_claiming_to_resume_wins_a_tenant_no_more_than_an_even_share():
    budget = new_budget()
    call = admit(budget, 30, tenant="call")
    assert sum(admit(budget, 120, resumed=True, tenant="hog") is not None for _ in range(20)) == 6
    assert call.rate == 30


def test_a_cost_that_wanders_changes_no_rate():
    budget = new_budget()
    grants = [admit(budget, 30) for _ in range(3)]
    for cost in (0.0105, 0.0098, 0.011, 0.01):
        for grant in grants:
            grant.frame_seconds = cost
        budget.rebalance()
        assert rates(budget) == [30, 30, 20]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(EVENTS, st.floats(1, 120), st.sampled_from("abc")), max_size=40))
def test_no_history_overfills_a_worker_or_lets_a_newcomer_slow_anyone_below_30(history):
    budget = new_budget()
    for event, asked, tenant in history:
        before = {grant: grant.rate for grant in budget.grants}
        if event != "leave":
            admit(budget, asked, event == "resumed", tenant)
        elif budget.grants:
            budget.release(budget.grants[0])
            budget.rebalance()
        assert budget.granted_fps <= 90.001
        assert all(min(grant.asked, 10) <= grant.rate <= grant.asked for grant in budget.grants)
        assert event == "resumed" or all(grant.rate >= min(rate, 30) for grant, rate in before.items())
