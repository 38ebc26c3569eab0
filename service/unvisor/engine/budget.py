"""Admission: shares one worker's time between live streams, by their declared rates and measured costs."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

FULL_RATE = 30  # frames a second; what a stream has beyond this gives way to a newcomer
_WORTH_RAISING = 1.15  # smaller raises would only pester clients as the measured cost wanders
_COSTLY = 1.25  # times the cost that a stream's frames were admitted at
_SLOWEST_RATE = 0.01
_EPSILON = 1e-6


@dataclass(eq=False)
class Grant:
    tenant: str
    asked: float
    weight: float  # what its frames are expected to cost, in usual ones
    frame_seconds: float
    rate: float = 0.0
    admitted_seconds: float = 0.0

    @property
    def seconds(self) -> float:
        """Of the worker's time, in each second."""
        return self.rate * self.frame_seconds


class Budget:
    """New streams get what is left of `target`, and slow no other below FULL_RATE. Resumed streams may.

    Otherwise rates are lowered only when the load passes halfway from `target` to `whole`, the worker's time.
    They are raised again as room appears.
    """

    def __init__(self, target: float, whole: float, min_rate: float, frame_seconds: float) -> None:
        self.frame_seconds = frame_seconds  # what a stream is expected to cost until it has been measured
        self.grants: list[Grant] = []
        self.target = target
        self._whole = whole
        self._min_rate = min_rate
        self._full_rate = max(FULL_RATE, min_rate)

    @property
    def _ceiling(self) -> float:
        return (self.target + self._whole) / 2

    @property
    def free_seconds(self) -> float:
        return self.target - _seconds(self.grants)

    @property
    def room_seconds(self) -> float:
        """For a newcomer, once every rate above FULL_RATE has given way."""
        return self.free_seconds + sum(max(each.rate - self._full_rate, 0) * each.frame_seconds for each in self.grants)

    @property
    def granted_fps(self) -> float:
        return sum(grant.rate for grant in self.grants)

    @property
    def capacity_fps(self) -> float:
        """At the present mix of cheap and costly streams."""
        if self.free_seconds >= 0:
            return self.granted_fps + self.free_seconds / self.frame_seconds
        return self.granted_fps * self.target / (self.target - self.free_seconds)

    def admit(self, tenant: str, asked: float, resumed: bool, weight: float = 1) -> Grant | None:
        """Each frame counts as `weight` usual ones. Call `rebalance` afterwards: a resumed stream may overfill."""
        grant = Grant(tenant, asked, weight, weight * self.frame_seconds)
        if not self.take_in(grant, resumed):
            return None
        grant.admitted_seconds = min(grant.seconds, self.target)
        return grant

    def take_in(self, grant: Grant, resumed: bool) -> bool:
        """Also for a grant that was released while its stream was silent."""
        if not self.grants:  # there is nobody to spoil, however heavy the model
            grant.rate = max(_affordable(grant, self.target), 1)
        elif resumed and self._fits_at_least_rates(grant):
            grant.rate = grant.asked
        elif _affordable(grant, self.room_seconds) >= self._least_rate(grant):
            self._make_room(min(grant.asked, self._full_rate) * grant.frame_seconds)
            grant.rate = _affordable(grant, self.free_seconds)
        else:
            return False
        self.grants.append(grant)
        return True

    def release(self, grant: Grant) -> None:
        self.grants.remove(grant)

    def rebalance(self) -> None:
        if self._is_overfull():
            self._lower()
        else:
            self._raise()

    def _make_room(self, seconds: float) -> None:
        """Or as much of it as the fast streams can give. Those that take the most time give first."""
        if seconds > self.free_seconds:
            fast = [grant for grant in self.grants if grant.rate > self._full_rate]
            leasts = [self._full_rate * grant.frame_seconds for grant in fast]
            left = _seconds(fast) + self.free_seconds - seconds
            _slow_to(fast, _share(left, leasts, [grant.seconds for grant in fast]))

    def _is_overfull(self) -> bool:
        return _seconds(self.grants) > self._ceiling + _EPSILON

    def _fits_at_least_rates(self, newcomer: Grant) -> bool:
        """Any caller can claim to resume, so that never takes from another tenant what an even split gives it."""
        tenants = _by_tenant([*self.grants, newcomer])
        others = [each for tenant, each in tenants.items() if tenant != newcomer.tenant]
        needed = self._least_seconds(tenants[newcomer.tenant]) + sum(self._owed(each, len(tenants)) for each in others)
        return needed <= self._ceiling + _EPSILON

    def _owed(self, grants: list[Grant], tenants: int) -> float:
        """To the grants of one tenant among several."""
        return max(self._least_seconds(grants), min(_seconds(grants), self.target / tenants))

    def _lower(self) -> None:
        """Streams that cost more than they were admitted at give the difference back, before any other pays."""
        costly = [grant for grant in self.grants if grant.frame_seconds > _COSTLY * grant.weight * self.frame_seconds]
        admitted = [min(grant.admitted_seconds, grant.seconds) for grant in costly]
        shares = _share(self.free_seconds + _seconds(costly), admitted, [grant.seconds for grant in costly])
        _slow_to(costly, shares)
        if not self._is_overfull():
            return
        tenants = list(_by_tenant(self.grants).values())
        total = min(max(self.target, sum(self._owed(each, len(tenants)) for each in tenants)), self._ceiling)
        keep = self._least_seconds(self.grants) <= total + _EPSILON  # least rates are kept if all of them can be
        leasts = [[keep * min(self._least_seconds([grant]), grant.seconds) for grant in each] for each in tenants]
        totals = _share(total, [sum(least) for least in leasts], [_seconds(each) for each in tenants])
        for grants, least, seconds in zip(tenants, leasts, totals, strict=True):
            _slow_to(grants, _share(seconds, least, [grant.seconds for grant in grants]))

    def _raise(self) -> None:
        wanting = [grant for grant in self.grants if grant.rate < grant.asked]
        wanting.sort(key=lambda grant: (grant.asked - grant.rate) * grant.frame_seconds)
        for served, grant in enumerate(wanting):
            rate = _affordable(grant, grant.seconds + self.free_seconds / (len(wanting) - served))
            if rate >= min(grant.asked, grant.rate * _WORTH_RAISING):
                grant.rate = rate

    def _least_seconds(self, grants: list[Grant]) -> float:
        """At no more than the usual cost, or costly frames would buy a larger share."""
        return sum(
            self._least_rate(grant) * min(grant.frame_seconds, _COSTLY * grant.weight * self.frame_seconds)
            for grant in grants
        )

    def _least_rate(self, grant: Grant) -> float:
        return min(grant.asked, self._min_rate)


def _seconds(grants: list[Grant]) -> float:
    return sum(grant.seconds for grant in grants)


def _by_tenant(grants: list[Grant]) -> dict[str, list[Grant]]:
    tenants = defaultdict(list)
    for grant in grants:
        tenants[grant.tenant].append(grant)
    return tenants


def _share(total: float, leasts: Sequence[float], mosts: Sequence[float]) -> list[float]:
    """Max-min fair shares, each between its least and its most: water filling, with the level found by bisection."""

    def shares(level: float) -> list[float]:
        return [min(max(level, least), most) for least, most in zip(leasts, mosts, strict=True)]

    low, high = 0.0, max(mosts, default=0)
    for _ in range(50):
        level = (low + high) / 2
        low, high = (level, high) if sum(shares(level)) <= total else (low, level)
    return shares(high)


def _slow_to(grants: list[Grant], shares: list[float]) -> None:
    for grant, seconds in zip(grants, shares, strict=True):
        if seconds < grant.seconds:
            grant.rate = min(grant.rate, max(_affordable(grant, seconds), _SLOWEST_RATE))


def _affordable(grant: Grant, seconds: float) -> float:
    """The rate that was asked for, or else a whole number, or else a fraction of one."""
    rate = seconds / grant.frame_seconds + _EPSILON
    if rate >= grant.asked:
        return grant.asked
    return math.floor(rate) if rate >= 1 else math.floor(rate / _SLOWEST_RATE) * _SLOWEST_RATE
