"""What frames cost on this host. Admission starts from the canary's time, and learns the rest from the streams."""

import math
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from unvisor.engine.budget import Budget, Grant
from unvisor.engine.messages import Spent

_FIRST_GUESS = 1.5  # times the canary's frame, which has warm caches and no front
_LEAST_USUAL, _MOST_USUAL = 0.25, 2  # times the first guess, so that no tenant can teach a worker just any price
_MEMORY_FRAMES = 64  # of a stream
_LEARNING = 0.5  # for each report of a full worker
_FORGETTING = 0.02  # for each report of a worker that is not busy
_SETTLING_FRAMES = 15  # a stream's first ones, which look for its cameras, say little about its later ones
_LATE_SECONDS, _LATE_SHARE = 0.03, 0.01  # the p99 inside the server: any later, and the next frame is there
_LEAST_FILL, _FIRST_FILL = 0.85, 0.95  # of target_load
_BUSY = 0.6  # of a worker's time. Below that, a late frame is not the fault of admission
_FRONT_FRAMES = 1000  # in a second; under a lighter load the front's time is mostly that of waking up


class Timesheet:
    """In a worker. It goes by the clock, so a frame costs more wherever the front or a neighbour shares the core."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._served: Counter[int] = Counter()
        self._begin()

    @contextmanager
    def aside(self) -> Iterator[None]:
        """For time that is not the frames': waiting for them, and chores."""
        began = self._clock()
        yield
        self._aside += self._clock() - began

    def charge(self, stream: int, seconds: float, age: float | None) -> None:
        """`age` is the time from a live frame's arrival until its answer."""
        self._count += 1
        self._charged += seconds
        self._served[stream] += 1
        if self._served[stream] > _SETTLING_FRAMES:
            self._costs[stream].append(seconds)
            if age is not None:
                self._late.append(age > _LATE_SECONDS)

    def forget(self, stream: int) -> None:
        del self._served[stream]

    def hand_in(self) -> Spent:
        elapsed = self._clock() - self._began
        busy = elapsed - self._aside
        frames = {stream: (len(costs), sum(costs)) for stream, costs in self._costs.items()}
        overhead = max(busy - self._charged, 0) / max(self._count, 1)
        spent = Spent(frames, overhead, busy / elapsed if elapsed else 0, statistics.fmean(self._late or [0]))
        self._begin()
        return spent

    def _begin(self) -> None:
        self._began = self._clock()
        self._aside = self._charged = 0.0
        self._count = 0
        self._costs: dict[int, list[float]] = defaultdict(list)
        self._late: list[bool] = []


class FrontCost:
    """The least time that the front's event loop has taken for a frame. It is 0 until the front has been busy."""

    def __init__(self, clock: Callable[[], float] = time.monotonic, cpu: Callable[[], float] = time.thread_time):
        self.seconds = 0.0
        self._clock, self._cpu = clock, cpu
        self._began, self._cpu_before, self._frames = clock(), cpu(), 0

    def count(self, frames: int) -> None:
        self._frames += frames
        if (elapsed := self._clock() - self._began) >= 1:
            if self._frames >= _FRONT_FRAMES * elapsed:
                self.seconds = min(self.seconds or math.inf, (self._cpu() - self._cpu_before) / self._frames)
            self._began, self._cpu_before, self._frames = self._clock(), self._cpu(), 0


class Costs:
    """In the front. Keeps one worker's budget up to date: each stream's cost, a newcomer's, and how full it may be."""

    def __init__(self, budget: Budget, front: FrontCost, sharing: float) -> None:
        """`sharing` is the number of cores that the front feeds."""
        self._budget, self._front, self._sharing = budget, front, sharing
        self._guess, self._learned = 1.0, 1.0
        self._most, self._fill = budget.target, _FIRST_FILL

    def start_from(self, canary_seconds: float) -> None:
        self._guess = _FIRST_GUESS * canary_seconds
        self._update()

    def learn(self, spent: Spent, grants: Mapping[int, Grant]) -> None:
        self._front.count(sum(count for count, _ in spent.frames.values()))
        usual: list[float] = []
        for stream, (count, seconds) in spent.frames.items():
            if grant := grants.get(stream):
                own = seconds / count
                cost = own + min(spent.overhead, max(own, self._guess / _FIRST_GUESS))  # a neighbour at most doubles it
                grant.frame_seconds += (self._passable(cost) - grant.frame_seconds) * -math.expm1(
                    -count / _MEMORY_FRAMES
                )
                usual += [cost / grant.weight / self._guess] * count
        if usual:
            # Only a busy worker shows what a frame costs when it is full: batches are larger, and cores are shared.
            measured = min(max(statistics.median(usual), _LEAST_USUAL), _MOST_USUAL)
            self._learned += (measured - self._learned) * _LEARNING * spent.load**2
        if usual and spent.load > _BUSY:  # in each report the fill rises by up to 1%, or falls by up to 3%
            self._fill = min(max(self._fill + _LATE_SHARE - min(spent.late, 4 * _LATE_SHARE), _LEAST_FILL), 1)
        else:  # a bad spell must not keep out the very streams that would show that it is over
            self._fill += max(_FIRST_FILL - self._fill, 0) * _FORGETTING
            self._learned -= max(self._learned - 1, 0) * _FORGETTING
        self._update()

    def _update(self) -> None:
        self._budget.frame_seconds = self._passable(self._guess * self._learned)
        self._budget.target = self._most * self._fill

    def _passable(self, seconds: float) -> float:
        """Keeps the sum of all workers' grants within what the one front can pass."""
        return max(seconds, self._front.seconds * self._sharing)
