"""A scripted performance for a still photo, for when there is no video: speech, glances, blinks, a smile and a wink."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from unvisor_models.backends.batching import draw_together
from unvisor_models.enrolment.reference import Reference
from unvisor_models.face.eye_shape import natural_eye
from unvisor_models.face.mouth_shape import measure_mouth, natural_mouth
from unvisor_models.face.state import Camera, Eye, FaceState, Mouth, Part
from unvisor_models.live.model import LiveModel

FPS = 30.0
_LOOP_SECONDS = 6.0
_BLINKS, _WINK = (0.5, 2.4, 3.6), 5.0
_SMILE = np.array(natural_mouth(4, 6, (6, 6), 4))
_SMILE_KEPT = 0.7  # of the photo's, while talking
_shipped_model = cache(LiveModel)


def perform(reference: Reference, frames: int, seed: int = 0) -> Iterator[np.ndarray]:
    """It starts from the photo's own expression."""
    rng, model = np.random.default_rng(seed), _shipped_model()
    renderer = model.open(reference).renderer
    assert renderer
    photo = renderer.regions[Camera.MOUTH].photo
    as_taken = np.array(measure_mouth(photo.shape, photo.rest))
    beneath_speech = _SMILE_KEPT * np.array(Mouth(*as_taken)._replace(opening=0, jaw=0))
    syllables = rng.uniform([3, -3], [13, 2], (16, 2))
    syllables[::3, 0] = 0
    glances = rng.uniform(-1, 1, (7, 2)) * [3.2, 1.0]
    for frame in range(frames):
        time = frame / FPS % _LOOP_SECONDS
        blink = max(_pulse(time - moment, 0.14) for moment in _BLINKS)
        wink = _pulse(time - _WINK, 0.45)
        gaze = _glide(glances, time / _LOOP_SECONDS, haste=6)
        opening, spread = _glide(syllables, time / 4.2, haste=1)
        speech = beneath_speech + natural_mouth(0.8 * opening, spread, (spread / 2, spread / 2), 0.2 * opening)
        mouth = as_taken + min(time * 5, max(4.4 - time, 0) * 4, 1) * (speech - as_taken)
        movements: dict[Camera, Eye | Mouth] = {
            Camera.RIGHT: natural_eye(1 - blink, *gaze),
            Camera.LEFT: natural_eye(1 - max(blink, wink), *gaze * [-1, 1]),
            Camera.MOUTH: Mouth(*mouth + _pulse(time - _WINK, 0.8) * (_SMILE - mouth)),
        }
        state = FaceState({camera: Part(movement, strength=1) for camera, movement in movements.items()})
        yield from draw_together(model.runner, [renderer.plan(state, {})])


def _pulse(time: float, reach: float) -> float:
    return float(np.clip(1.5 - 1.5 * abs(time) / reach, 0, 1))


def _glide(stops: np.ndarray, progress: float, haste: float) -> np.ndarray:
    """Passes through `stops` as `progress` goes from 0 to 1. With more `haste` it moves sooner and rests longer."""
    index, part = divmod(progress * len(stops), 1)
    start, end = stops[int(index) % len(stops)], stops[(int(index) + 1) % len(stops)]
    return start + (end - start) * (1 - np.cos(np.pi * min(part * haste, 1))) / 2
