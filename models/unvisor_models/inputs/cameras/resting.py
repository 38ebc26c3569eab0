"""Learns where a measure rests, from a wearer who never says when they are at rest."""

import math
from dataclasses import dataclass

import numpy as np

from unvisor_models.inputs.cameras.reading import clamp

_DWELL_SECONDS = 2.0  # of one unbroken pose that count
_LEAST_PLAUSIBILITY = 0.5
# The weight by which a pose is favoured if it was the rest while it was held for so many seconds.
_STICKINESS, _HELD_SECONDS = [0.0, 2.2, 9.0], [0.9, 1.4, 4.0]
_MIDDLE_WEIGHT = 1.0  # of the mean of all poses, as a share of theirs, when none is a favourite
_REVIEW_SECONDS, _REVIEW_STEPS = (0.2, 1.0), 4
_REVIEW_SHARE = 0.05  # of what has been watched, that must be new
_SNAP = 0.05  # of the tolerance: how near the rest comes to a pose that outweighs the others
_MEMORY_SECONDS = 60.0
_MOST_POSES = 24


@dataclass(eq=False)
class _Pose:
    mean: list[float]  # plain numbers, as this runs for every frame
    seconds: float = 0.0
    weight: float = 0.0


class Resting:
    """The rest is the geometric median of the poses that the wearer takes, and of their mean.

    So it is the favourite pose if there is one, and otherwise lies between them, as when the eyes sweep from side to
    side. Only the start of each stay counts, so a look or a squint is not unlearned however long it is held.
    """

    def __init__(self, keys: int, tolerance: float) -> None:
        """Samples are one pose if their first `keys` values are within `tolerance`. The others ride along."""
        self._keys, self._tolerance = keys, tolerance
        self.value: list[float] | None = None
        self._poses: list[_Pose] = []
        self._pose: _Pose | None = None  # of the last sample
        self._staying_at: list[float] | None = None
        self._stayed = self._unreviewed = self._held = self._watched = 0.0

    def resume(self, value: list[float]) -> None:
        self.value, self._poses = value, [_Pose(value, 2 * _DWELL_SECONDS, 2 * _DWELL_SECONDS)]
        self._held = 2 * _DWELL_SECONDS

    def shift(self, offset: list[float]) -> None:
        """All that was learned, when the camera has moved."""
        assert self.value
        for pose in self._poses:
            if pose is not self._pose or self._distance(pose.mean, self.value) < self._tolerance:
                pose.mean = [mean + step for mean, step in zip(pose.mean, offset, strict=True)]
        self.value = [value + step for value, step in zip(self.value, offset, strict=True)]

    def add(self, sample: list[float], seconds: float, plausibility: float) -> None:
        """`plausibility`, from 0 to 1, is how much the sample looks like a rest in itself."""
        if self._staying_at is None or self._distance(sample, self._staying_at) > 2 * self._tolerance:
            self._staying_at, self._stayed = sample, 0.0
        self._stayed += seconds
        self.value = self.value or sample
        if self._distance(sample, self.value) < self._tolerance / 2:
            self._held = max(self._held, self._stayed)
        if self._stayed > _DWELL_SECONDS:
            return
        pose = self._pose = self._pose_of(sample)
        pose.seconds = min(pose.seconds + seconds, _MEMORY_SECONDS)
        pose.weight += seconds * max(plausibility, _LEAST_PLAUSIBILITY)
        pose.mean = [mean + (new - mean) * seconds / pose.seconds for mean, new in zip(pose.mean, sample, strict=True)]
        self._unreviewed, self._watched = self._unreviewed + seconds, self._watched + seconds
        if self._unreviewed >= clamp(_REVIEW_SHARE * self._watched, *_REVIEW_SECONDS):
            self._review(self.value)

    def _pose_of(self, sample: list[float]) -> _Pose:
        if self._pose and self._distance(sample, self._pose.mean) < self._tolerance / 2:
            return self._pose
        pose = self._poses[self._nearest(sample)] if self._poses else None
        if pose is None or self._distance(sample, pose.mean) > self._tolerance:
            pose = _Pose(sample)
            self._poses.sort(key=lambda known: known.weight)
            self._poses = [*self._poses[1 - _MOST_POSES :], pose]
        return pose

    def _review(self, last: list[float]) -> None:
        """A few of Weiszfeld's steps."""
        for pose in self._poses:
            pose.weight *= 1 - self._unreviewed / _MEMORY_SECONDS
        self._unreviewed = 0.0
        weights, means = np.array([pose.weight for pose in self._poses]), np.array([pose.mean for pose in self._poses])
        weights[self._nearest(last)] += np.interp(self._held, _HELD_SECONDS, _STICKINESS)
        total = weights.sum()
        means = np.vstack([means, weights @ means / total])
        weights = np.append(weights, _MIDDLE_WEIGHT * total * (1 - weights.max() / total) ** 2)
        rest = np.array(last)
        for _ in range(_REVIEW_STEPS):
            pulls = weights / np.linalg.norm((means - rest)[:, : self._keys], axis=1).clip(_SNAP * self._tolerance)
            rest = pulls @ means / pulls.sum()
        self.value = rest.tolist()
        if self._distance(last, self.value) > self._tolerance / 4:
            self._held = 0.0

    def _nearest(self, sample: list[float]) -> int:
        keys = sample[: self._keys]
        distances = [math.dist(keys, pose.mean[: self._keys]) for pose in self._poses]
        return distances.index(min(distances))

    def _distance(self, one: list[float], other: list[float]) -> float:
        return math.dist(one[: self._keys], other[: self._keys])
