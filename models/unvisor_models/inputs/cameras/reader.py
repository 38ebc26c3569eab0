"""Runs a reader network on one camera's pictures: finds which way up they are, and keeps the feature framed."""

from typing import NamedTuple

import cv2
import numpy as np

from unvisor_models.backends.batching import Steps
from unvisor_models.face.features import EYE, Feature
from unvisor_models.inputs.cameras import reading
from unvisor_models.inputs.cameras.framing import Framing, Placement, wrapped
from unvisor_models.inputs.cameras.reading import CELL_CENTRES, ROTATIONS, SURFACE_UNITS, VALUE_UNITS, Output, clamp

# Of the network's logit that it sees the feature: to believe in a new face, and to go on believing in a known one.
_FOUND, _KEPT, _GONE = 5.5, 2.0, -2.0
_SURE = 7.0  # and to believe in a new eye that shows no pupil
_PLAIN = 4.5  # and to believe in a face that has not yet been seen for a while
_WARINESS = 2.2  # added to those for a face that is not yet trusted, when other cameras see none
_CLEAR_VOTE = -1.8  # log odds; a face is plainly one way up, and a room is not
_BELIEF_SECONDS = 0.25
_FORGOTTEN_SECONDS = 0.7  # without a face that is trusted, after which it has to be found afresh
_VOTE_EVERY, _VOTES = 0.15, 10  # seconds, and how many decide a rotation
_LANDSLIDE = 4.5  # log odds, summed over the votes so far
_FAVOUR = 1.5  # in log odds, for upright, as most cameras are, and for a rotation that has been working
# Degrees off a quarter turn: too few to report, and as many as an upright camera's view from a corner can seem to have.
_UNNOTICED_TILT, _OBLIQUE_TILT = 15.0, 38.0
_SETTLING_READS = 12  # that the face's place is averaged over
_PLACE_EVERY = 6  # reads, once it has settled
_SURE_OPENING, _UNSURE_OPENING, _ERROR_READS = 1.15, 1.7, 90  # portrait pixels of expected error, over so many reads
_SHARPENING = 1.2
_LARGEST_OUTPUT = 30.0


class Reading(NamedTuple):
    """Places are the picture's, as in `framing`."""

    values: list[float]  # the fields of an `Eye` or a `Mouth`, as the network has them
    errors: list[float]  # that it expects in those
    points: list[complex]
    pupil: float  # a logit that it shows
    pixel: float  # a portrait pixel's length in the picture
    turn: complex  # the camera's rotation, as found
    doubt: float  # from 0 to 1: how unsure the network usually is of this camera's mouth

    @classmethod
    def of(cls, output: Output, feature: Feature, framing: Framing, pixel: float, doubt: float) -> "Reading":
        values, errors = (np.array([output.values, np.exp(output.value_errors)]) * VALUE_UNITS[feature]).tolist()
        points = framing.in_picture(output.points).tolist()
        return cls(values, errors, points, float(output.pupil), pixel, framing.turn, doubt)


class Reader:
    def __init__(self, feature: Feature) -> None:
        self._feature = feature
        self.framing: Framing | None = None  # None until a face is found
        self.tilt = self.rotation = 0.0  # of the face in the picture: as estimated, and as it is read
        self.established = False  # whether the rotation is decided
        self.mirrored = 0.0  # a running logit that this eye is the other one
        self.wary = False  # whether other cameras suggest that the headset is off
        self._seen = self._belief = self._unseen_seconds = self._on_trial = 0.0
        self._trusted = self._has_worked = False
        self._reads = self._polls = self._tries = 0
        self._placement = Placement(0j, 0j)  # averaged
        self._votes: list[np.ndarray] = []
        self._since_vote = self._askew = self._usual_error = 0.0
        self._looks: dict[Framing, Output] = {}  # at this picture

    @property
    def confidence(self) -> float:
        return clamp((max(self._belief, self._seen) - _KEPT) / (_SURE - _KEPT), 0.05, 1)

    @property
    def _doubt(self) -> float:
        return clamp((self._usual_error - _SURE_OPENING) / (_UNSURE_OPENING - _SURE_OPENING), 0, 1)

    def resume(self, framing: Framing) -> None:
        self.framing, self.rotation, self._belief = framing, framing.rotation, _FOUND
        self.tilt, self._votes, self.established = self.rotation, [np.zeros(ROTATIONS)] * _VOTES, True

    def read(self, picture: np.ndarray, seconds: float) -> Steps[Reading | None]:
        """None if the picture does not show the feature. `seconds` have passed since the last one."""
        self._since_vote += seconds
        self._looks.clear()
        if self.framing is None:
            if not (yield from self._find(picture)):
                return None
        elif len(self._votes) < _VOTES and self._since_vote >= _VOTE_EVERY:
            yield from self._vote(picture)
        assert self.framing
        output = yield from self._look(picture, self.framing)
        seen = self._seen = clamp(float(output.seen), 2 * _GONE, 1.5 * _SURE)
        self._belief += (seen - self._belief) * min(seconds / _BELIEF_SECONDS, 1)
        self._trusted |= self._belief > _FOUND + _WARINESS * self.wary
        self._on_trial = 0.0 if self._trusted else self._on_trial + seconds
        if self._on_trial > _FORGOTTEN_SECONDS:
            self.framing = None
            return None
        if not (seen > _PLAIN + _WARINESS * self.wary or (self._trusted and self._belief > _KEPT and seen > _GONE)):
            self.miss(seconds)
            return None
        self._unseen_seconds, self._tries, self._has_worked = 0.0, 0, self._has_worked or self._trusted
        framing = self.framing
        if self._feature is not EYE:
            output = yield from self._second_opinion(picture, framing, output)
        self._follow(output, picture.shape, seconds)
        return Reading.of(output, self._feature, framing, abs(self._placement.scale), self._doubt)

    def distrust(self) -> None:
        """After a cut, or a find. Until the belief has recovered, only what is plainly the feature counts."""
        self._belief, self._on_trial, self._trusted = 0.0, 0.0, False

    def miss(self, seconds: float) -> None:
        self._unseen_seconds += seconds
        if self._unseen_seconds > _FORGOTTEN_SECONDS:
            self.framing = None

    def _find(self, picture: np.ndarray) -> Steps[bool]:
        # A face is plainest upright, so every other try is at another rotation.
        trial = self.rotation + self._tries % 2 * (self._tries // 2 + 1) * 135
        self._tries += 1
        if not (yield from self._look(picture, Framing.whole(picture.shape, trial))).seen > 0:
            return False
        self.framing, self._votes, self._reads = Framing.whole(picture.shape, self.rotation), [], 0
        self.established, known = False, (self.tilt, self.rotation) if self._has_worked else None
        yield from self._vote(picture)
        for _ in range(2):
            output = yield from self._look(picture, self.framing)
            if not output.seen > 0:
                break
            self.framing = self.framing.on(self._feature, self._placed(output, self.framing), picture.shape)
        # An iris that fills the picture looks much the same any way up.
        clear = self._votes[0].max() > _CLEAR_VOTE or (self._feature is EYE and output.pupil > _PLAIN)
        needed = (_SURE if self._feature is EYE and output.pupil < 0 else _FOUND) + _WARINESS * self.wary
        if not (clear and output.seen > needed):
            self.framing = None
            self.tilt, self.rotation = known or (self.tilt, self.rotation)  # a glimpse must not turn a camera over
        self._unseen_seconds = self.mirrored = 0.0
        self.distrust()
        return self.framing is not None

    def _vote(self, picture: np.ndarray) -> Steps[None]:
        """Asks of four turns of the picture which way up it is. The network's own leaning cancels out over the four."""
        assert self.framing
        odds = np.zeros(ROTATIONS)
        # Every other vote is on the diagonals, where a camera that is turned by 45° is upright.
        for eighths in range(self._polls % 2, ROTATIONS, 2):
            output = yield from self._look(picture, self.framing._replace(rotation=eighths * 360 / ROTATIONS))
            odds += np.roll((output.rotation - np.logaddexp.reduce(output.rotation)).clip(-6), eighths)
        self._polls += 1
        self._votes.append(odds / 4)
        self._since_vote = 0.0
        if self.established and len(self._votes) < _VOTES:  # one odd moment must not turn a working camera over
            return
        odds = np.mean(self._votes, axis=0)
        odds[(round(self.rotation * ROTATIONS / 360) + np.array([-1, 0, 1])) % ROTATIONS] += _FAVOUR * self.established
        odds[[-1, 0, 1]] += _FAVOUR * np.array([0.3, 1, 0.3])
        best = int(odds.argmax())
        nearby = np.exp(np.roll(odds, 1 - best)[:3] - odds[best])
        self._turn_to(wrapped((best + nearby @ [-1, 0, 1] / nearby.sum()) * 360 / ROTATIONS))
        opposed = np.roll(np.sum(self._votes, axis=0), -best)
        if opposed[0] - opposed[2:-1].max() > _LANDSLIDE:  # more votes would change nothing, and they are costly
            self._votes = (self._votes * _VOTES)[:_VOTES]
        self.established = len(self._votes) == _VOTES

    def _turn_to(self, degrees: float) -> None:
        assert self.framing
        square, fine = wrapped(90.0 * round(degrees / 90)), wrapped(5.0 * round(degrees / 5))
        tilt = abs(wrapped(degrees - square))
        self.tilt = square if tilt < _UNNOTICED_TILT else fine
        if abs(wrapped(degrees - self.rotation)) > _OBLIQUE_TILT or (tilt < _UNNOTICED_TILT and len(self._votes) == 1):
            self.rotation = square if tilt < _OBLIQUE_TILT else fine
            self.framing = self.framing._replace(rotation=self.rotation)

    def _follow(self, output: Output, shape: tuple[int, ...], seconds: float) -> None:
        assert self.framing
        self._reads += 1
        due = self._reads % _PLACE_EVERY == 0
        if due or self._reads < _SETTLING_READS:
            share = 1 / min(self._reads, _SETTLING_READS)
            self._placement = self._placement.towards(self._placed(output, self.framing), share)
        if due:
            self.framing = self.framing.on(self._feature, self._placement, shape)
        if self._feature is EYE:
            self.mirrored += (clamp(float(output.mirrored), -6, 6) - self.mirrored) * min(seconds, 1)
        # A camera that has been turned since the vote is voted on again.
        self._askew += (float(1 < output.rotation.argmax() < ROTATIONS - 1) - self._askew) * min(seconds / 0.4, 1)
        if self._askew > 0.8 and len(self._votes) >= _VOTES:
            self._votes, self._askew = [], 0.0

    def _second_opinion(self, picture: np.ndarray, framing: Framing, output: Output) -> Steps[Output]:
        """A camera that the network is unsure of is also read in a mirror, where it errs differently."""
        error = float(np.exp(output.value_errors[0]) * VALUE_UNITS[self._feature][0])
        self._usual_error += (error - self._usual_error) / min(self._reads + 1, _ERROR_READS)
        if not self._doubt:
            return output
        other = yield from self._run(cv2.flip(self._cut(picture, framing), 1))
        return output._replace(values=(output.values + reading.mirrored_values(self._feature, other.values)) / 2)

    def _look(self, picture: np.ndarray, framing: Framing) -> Steps[Output]:
        if framing not in self._looks:
            self._looks[framing] = yield from self._run(self._cut(picture, framing))
        return self._looks[framing]

    def _cut(self, picture: np.ndarray, framing: Framing) -> np.ndarray:
        """Sharpened where the network is unsure: in deep infrared, only faint lines part teeth from lips."""
        square, gain = framing.cut(picture), _SHARPENING * self._doubt
        return cv2.addWeighted(square, 1 + gain, cv2.GaussianBlur(square, (0, 0), 1), -gain, 0) if gain else square

    def _run(self, square: np.ndarray) -> Steps[Output]:
        row = yield f"{self._feature.name}_reader", reading.planes(square)
        return Output.of(np.fmin(np.fmax(row, -_LARGEST_OUTPUT), _LARGEST_OUTPUT), self._feature)  # a NaN sees no face

    def _placed(self, output: Output, framing: Framing) -> Placement:
        on_face = (output.surface[0] + 1j * output.surface[1]) * SURFACE_UNITS[self._feature]
        weights = np.exp(-3.0 * output.surface_errors.clip(-3, 3))
        return Placement.fit(on_face, framing.in_picture(CELL_CENTRES), weights)
