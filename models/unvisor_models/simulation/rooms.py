"""Backgrounds, light and webcam faults: what the studio recordings lack."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np

from unvisor_models.media.photos import read_photo

_PICTURES = ("brick", "chelsea", "coffee", "coins", "grass", "gravel", "rocket", "text")


def random_room(size: int, rng: np.random.Generator) -> np.ndarray:
    """A wall or a picture, with things like shelves, screens and lamps in front of it."""
    room = _surface(size, _paint(rng), rng)
    for _ in range(rng.choice([0, 3, 12])):
        add_thing(room, rng.uniform(0, size, 2), size * np.exp(rng.uniform(-4, 0, 2)), rng)
    return cv2.blur(room, (int(rng.integers(1, 4)),) * 2)


def add_thing(
    image: np.ndarray,
    centre: np.ndarray,
    extent: np.ndarray,
    rng: np.random.Generator,
    colour: np.ndarray | None = None,
) -> None:
    """Draws a box, a disc or a ring, plain or patterned, on a square image."""
    colour = _paint(rng) if colour is None else colour
    thing = (centre.tolist(), extent.tolist(), rng.normal(0, 8))
    kind, patterned = rng.random(), extent.min() > 30 and rng.random() < 0.6
    canvas, ink = (np.zeros(image.shape[:2], np.uint8), [255]) if patterned else (image, colour.tolist())
    if kind < 0.5:
        cv2.ellipse(canvas, thing, ink, -1 if kind < 0.35 else int(extent.min() * rng.uniform(0.05, 0.3)) + 1)
    else:
        cv2.fillConvexPoly(canvas, cv2.boxPoints(thing).astype(np.int32), ink)
    if patterned:
        cv2.copyTo(_surface(len(image), colour, rng), canvas, image)


def relit(image: np.ndarray, rng: np.random.Generator, strength: float = 1.0) -> np.ndarray:
    """Under another lamp: its colour, its brightness, the side that it stands on, and the camera's contrast."""
    across, down = np.meshgrid(*[np.linspace(-1, 1, 12)] * 2)
    side = rng.normal(0, 0.22) * np.tanh(4 * across + rng.normal(0, 0.5)) + rng.normal(0, 0.15) * down
    light = side[..., None] + rng.normal(-0.12, 0.22) + rng.normal(0, 0.08, 3) + rng.normal(0, 0.025, (12, 12, 1))
    field = cv2.resize(np.exp(strength * light, dtype=np.float32), image.shape[1::-1])
    curve = 255 * np.linspace(0, 1, 256) ** np.exp(strength * rng.normal(0, 0.14))
    return cv2.multiply(cv2.LUT(image, curve.round().astype(np.uint8)), field, dtype=cv2.CV_8U)


def through_webcam(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.3:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.1))
    if rng.random() < 0.5:
        noise = rng.standard_normal(image.shape, np.float32) * np.float32(rng.uniform(0, 5))
        image = cv2.add(image, noise, dtype=cv2.CV_8U)
    if rng.random() < 0.3:
        encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 95))])[1]
        image = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    return image


@cache
def photograph(name: str) -> np.ndarray:
    """A compact copy of one of scikit-image's sample pictures. None shows a person."""
    return read_photo(Path(__file__).with_name("pictures") / f"{name}.webp")


def _surface(size: int, colour: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Unevenly lit paint, or a piece of a picture, often tinted to the colour."""
    if rng.random() < 0.45:
        corners = colour * np.exp(rng.normal(0, 0.25 * rng.random(), (4, 4, 1)))
        return cv2.resize(corners.clip(0, 255).astype(np.uint8), (size, size))
    picture = photograph(_PICTURES[rng.integers(len(_PICTURES))])
    side = int(min(picture.shape[:2]) * rng.uniform(0.15, 1))
    top, left = (rng.integers(length - side + 1) for length in picture.shape[:2])
    part = cv2.resize(picture[top : top + side, left : left + side], (size, size))
    gains = colour / np.add(cv2.mean(part)[:3], 20) if rng.random() < 0.5 else rng.uniform(0.6, 1.4, 3)
    return cv2.transform(
        cv2.flip(cv2.transpose(part) if rng.random() < 0.5 else part, int(rng.integers(-1, 2))), np.diag(gains)
    )


def _paint(rng: np.random.Generator) -> np.ndarray:
    return (rng.uniform(0, 255) * np.exp(rng.normal(0, rng.choice([0.04, 0.4]), 3))).clip(0, 255)
