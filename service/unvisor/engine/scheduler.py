"""Decides which frames a worker restores next. It knows nothing of gRPC or networks, and is given its clock."""

import math
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")

# Frames that the network bunched together are not over the rate, and neither is a camera whose clock runs fast.
_BURST_FRAMES = 2
_CLOCK_SLACK = 1.02

_MAX_DELAY_SECONDS = 0.03  # any longer, and a live frame is replaced by the next
_MAX_BATCH_SECONDS = _MAX_DELAY_SECONDS / 2
_LONG_FRAME = 2.5  # times the usual cost, unless that is a small part of a batch
_CALIBRATION_FRAME = 4  # times a long frame, for the odd one in which an ordinary live stream looks for its cameras
_JITTER_SECONDS = 0.001  # by which a frame may miss the moment at which it is expected
_NEWER_FRAME_GAPS = 1.5  # if no frame has followed within this many of a stream's gaps, its burst is over
_SILENT_SECONDS = 2  # after which a live stream's next frame is no longer expected
_OVERRUN_SHARE = 0.01  # of the time, for one tenant's long frames to make live frames late
_GAP_POLL_SECONDS = 0.01
_NOTICE_SECONDS = 10  # a second overrun this soon after the first is paid for is no accident


class Replaced(NamedTuple, Generic[T]):
    frame: T
    over_rate: bool  # it was waiting for its stream's turn, and not for the model


@dataclass(eq=False)
class _Tenant:
    may_overrun_at: float = -math.inf
    overrun_cost: float = 0.0  # of its last frame that overran


@dataclass(eq=False)
class _Lane(Generic[T]):
    tenant: _Tenant
    costs: deque[float]  # of its last three frames
    interval: float = 0.0  # 0 for COMPLETE delivery
    due: float = -math.inf
    held_until: float = -math.inf  # a frame that came before its turn waits, in case a fresher one comes in time
    asked_interval: float = math.inf  # if it asked for more than its rate, and may have that in spare time
    asked_due: float = -math.inf
    turn: float = 0  # orders the live lanes that were last served in one batch, and all COMPLETE lanes
    frames: deque[T] = field(default_factory=deque)
    arrived: float = -math.inf  # when its last frame came
    first_in_line: float = -math.inf  # since when it has had a frame to serve
    on_notice_until: float = -math.inf
    overrun_cost: float | None = None  # None until a frame has been measured
    suspect: bool = False  # its last frame was in a slow batch, so its next is measured alone

    @property
    def cost(self) -> float:
        """The median, so that one slow frame says nothing."""
        return sorted(self.costs)[1]

    @property
    def ready_at(self) -> float:
        return max(self.due, self.held_until)

    @property
    def expected_at(self) -> float:
        """Its next frame, if it sends at its rate."""
        return max(self.due, self.arrived + self.interval * _CLOCK_SLACK)


class Scheduler(Generic[T]):
    """A batch holds whatever is ready, at most one frame of a stream.

    Live streams are served each at its own pace, the longest overdue first. COMPLETE streams share the time in which
    no live frame is ready, evenly between tenants and then between a tenant's streams. What time is
    still spare goes to live streams that were granted less than they asked for.

    A frame cannot be interrupted. So a long one goes alone, and waits for a gap in which it makes no live frame late.
    One that fits no gap may overrun, once both it and its tenant have waited 100 times as long as it will delay them.
    """

    def __init__(self, clock: Callable[[], float], live_batch: int, complete_batch: int, usual_cost: float) -> None:
        self._clock = clock
        self._live_batch = live_batch
        self._complete_batch = complete_batch
        self._long_cost = max(_LONG_FRAME * usual_cost, _MAX_DELAY_SECONDS / 3)
        self._calibration_cost = _CALIBRATION_FRAME * self._long_cost
        self._tenants: dict[str, _Tenant] = {}
        self._lanes: dict[int, _Lane[T]] = {}
        self._live: dict[int, _Lane[T]] = {}  # the lanes that hold a frame
        self._complete: dict[int, _Lane[T]] = {}  # likewise
        self._complete_turn = 0.0  # the virtual time of start-time fair queueing
        self._taken_at, self._taken = 0.0, 0
        self._stretch = 1.0  # a long frame's time on the clock over its cost: more than 1 on a core that is shared

    def add(self, stream: int, tenant: str, rate: float | None, cost: float, asked: float = 0) -> None:
        """`cost` is the seconds that a frame is expected to take, until `charge` says otherwise."""
        self._lanes[stream] = _Lane(self._tenants.setdefault(tenant, _Tenant()), deque([cost] * 3, maxlen=3))
        if asked:
            self._lanes[stream].asked_interval = 1 / (asked * _CLOCK_SLACK)
        if rate is not None:
            self.pace(stream, rate)

    def pace(self, stream: int, rate: float) -> None:
        lane = self._lanes[stream]
        lane.interval = 1 / (rate * _CLOCK_SLACK)
        latest = self._clock() + lane.interval
        lane.due, lane.held_until = min(lane.due, latest), min(lane.held_until, latest)

    def remove(self, stream: int) -> None:
        for lanes in (self._lanes, self._live, self._complete):
            lanes.pop(stream, None)

    def submit(self, stream: int, frame: T, arrived: float) -> Replaced[T] | None:
        """A live frame takes the place in line of the one that it replaces."""
        lane, now = self._lanes[stream], self._clock()
        gap, lane.arrived = arrived - lane.arrived, arrived
        if not lane.frames:
            lane.first_in_line = now
        lane.frames.append(frame)
        if not lane.interval:
            lane.turn = max(lane.turn, self._complete_turn)
            self._complete[stream] = lane
            return None
        self._live[stream] = lane
        over_rate = lane.ready_at > now
        lane.held_until = arrived + _NEWER_FRAME_GAPS * min(gap, lane.interval) if lane.due > now else -math.inf
        return Replaced(lane.frames.popleft(), over_rate) if len(lane.frames) > 1 else None

    def gather_seconds(self, budget: float) -> float:
        """How long to wait before `take`, for live frames that are about to come, since a batch costs less a frame.

        The oldest frame must still be done within `budget` of its arrival.
        """
        now = self._clock()
        ready = [lane for lane in self._live.values() if lane.ready_at <= now]
        if not ready or self._complete or self._spare(now):
            return 0
        start, start_by = now, min(lane.arrived for lane in ready) + budget - sum(lane.cost for lane in ready)
        if start_by <= now:
            return 0
        coming = [
            (at, lane.cost)
            for lane in self._lanes.values()
            if lane.interval and not lane.frames and now < (at := lane.expected_at + _JITTER_SECONDS) < start_by
        ]
        for at, cost in sorted(coming)[: max(self._live_batch - len(ready), 0)]:
            start_by -= cost
            if at > start_by:
                break
            start = at
        return start - now

    def take(self) -> list[T]:
        self._taken_at = now = self._clock()
        batch = self._take_live(now) or self._take_complete(now) or self._take_spare(now)
        self._taken = len(batch)
        return batch

    def charge(self, stream: int, cost: float) -> None:
        """Tells how much of the worker's own time a frame of the last batch took."""
        lane, now = self._lanes[stream], self._clock()
        tenant = lane.tenant
        # A batch's time is split evenly. A live stream that was blamed for another's would wait for ever for a gap.
        lane.suspect = bool(lane.interval) and self._taken > 1 and cost > self._long_cost
        if not lane.suspect:
            lane.costs.append(cost)
        lane.overrun_cost = lane.overrun_cost or 0.0
        if not lane.interval:
            lane.turn += cost * max(Counter(each.tenant for each in self._complete.values())[tenant], 1)
        if cost > self._long_cost:
            self._stretch += ((now - self._taken_at) / cost - self._stretch) / 4
        calibrating = lane.interval and lane.cost <= self._long_cost and cost <= self._calibration_cost
        if not calibrating and (overrun := self._overrun(lane, cost, self._taken_at, now)):
            tenant.may_overrun_at = max(tenant.may_overrun_at, now) + _price(overrun)
            tenant.overrun_cost = cost
            lane.overrun_cost = cost if now < lane.on_notice_until else 0.0
            lane.on_notice_until = tenant.may_overrun_at + _NOTICE_SECONDS

    def wait_seconds(self) -> float:
        """How long until `take` may have something, if nothing more is submitted."""
        now = self._clock()
        lanes = (*self._live.values(), *self._complete.values())
        waits = (max(lane.ready_at - now, 0 if self._may_start(lane, now) else _GAP_POLL_SECONDS) for lane in lanes)
        return 0 if self._spare(now) else min(waits, default=math.inf)

    @property
    def live_frame_is_ready(self) -> bool:
        now = self._clock()
        return any(lane.ready_at <= now and self._may_start(lane, now) for lane in self._live.values())

    @property
    def depth(self) -> int:
        return sum(len(lane.frames) for lane in self._lanes.values())

    def _take_live(self, now: float) -> list[T]:
        batch: list[T] = []
        for stream in self._choose(self._live, self._live_batch, now):
            lane = self._live[stream]
            lane.due, lane.turn = _next_turn(lane.due, lane.interval, now), len(batch)
            batch.append(self._pop_live(stream, now))
        return batch

    def _take_spare(self, now: float) -> list[T]:
        """A short batch, since a granted frame may come at any moment. Those that were served longest ago go first."""
        batch: list[T] = []
        seconds = 0.0
        for _, cost, stream in sorted(self._spare(now))[: self._complete_batch]:
            if batch and seconds + cost > _MAX_BATCH_SECONDS / 2:
                break
            seconds += cost
            batch.append(self._pop_live(stream, now))
        return batch

    def _spare(self, now: float) -> list[tuple[float, float, int]]:
        """Frames above their streams' rates that are fresh and quick."""
        return [
            (lane.asked_due, cost, stream)
            for stream, lane in self._live.items()
            if lane.asked_interval < lane.interval
            and lane.asked_due <= now < min(lane.ready_at, lane.arrived + _MAX_BATCH_SECONDS)
            and not lane.suspect
            and (cost := self._expected_cost(lane, now)) <= self._long_cost
        ]

    def _pop_live(self, stream: int, now: float) -> T:
        lane = self._live.pop(stream)
        lane.asked_due = _next_turn(lane.asked_due, min(lane.asked_interval, lane.interval), now)
        return lane.frames.popleft()

    def _take_complete(self, now: float) -> list[T]:
        batch = []
        for stream in self._choose(self._complete, self._complete_batch, now):
            lane = self._complete[stream]
            self._complete_turn = max(self._complete_turn, lane.turn)
            lane.first_in_line = now
            batch.append(lane.frames.popleft())
            if not lane.frames:
                del self._complete[stream]
        return batch

    def _choose(self, lanes: dict[int, _Lane[T]], most: int, now: float) -> list[int]:
        chosen: list[int] = []
        seconds = 0.0
        ready = [(lane.due, lane.turn, stream) for stream, lane in lanes.items() if lane.ready_at <= now]
        for _, _, stream in sorted(ready):
            lane = lanes[stream]
            if not self._may_start(lane, now):
                continue
            cost = self._expected_cost(lane, now)
            seconds += cost
            if lane.suspect or cost > self._long_cost or seconds > _MAX_BATCH_SECONDS:
                return chosen or [stream]
            chosen.append(stream)
            if len(chosen) == most:
                break
        return chosen

    def _expected_cost(self, lane: _Lane[T], now: float) -> float:
        """While a tenant pays for an overrun, neither cheap frames in between nor a new recording earn it another."""
        if now >= lane.tenant.may_overrun_at:
            return lane.cost
        if lane.overrun_cost is None:
            return lane.cost if lane.interval else max(lane.cost, lane.tenant.overrun_cost)
        return max(lane.cost, lane.overrun_cost)

    def _may_start(self, lane: _Lane[T], now: float) -> bool:
        cost = self._expected_cost(lane, now)
        overrun = self._overrun(lane, cost, now, now + cost * self._stretch)
        return not overrun or now >= max(lane.tenant.may_overrun_at, lane.first_in_line + _price(overrun))

    def _overrun(self, lane: _Lane[T], cost: float, start: float, end: float) -> float:
        """By how long a frame would miss the gap that the live streams leave. Those of like cost take their chances."""
        if cost <= self._long_cost:
            return 0
        next_frames = sorted(
            (max(other.due, other.arrived if other.frames else max(other.arrived + other.interval, start)), other.cost)
            for other in self._lanes.values()
            if other is not lane
            and other.interval
            and start - other.arrived < _SILENT_SECONDS
            and (not lane.interval or 2 * other.cost < cost)
        )
        overrun, free_at = 0.0, end
        for ready_at, its_cost in next_frames:
            overrun = max(overrun, free_at - ready_at - _MAX_DELAY_SECONDS)
            free_at += its_cost
        return overrun


def _next_turn(due: float, interval: float, now: float) -> float:
    return max(due, now - _BURST_FRAMES * interval) + interval


def _price(overrun: float) -> float:
    """In seconds of waiting. The least overrun can cost a live stream a whole frame."""
    return (overrun + _MAX_DELAY_SECONDS) / _OVERRUN_SHARE
