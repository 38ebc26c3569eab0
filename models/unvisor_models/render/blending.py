"""Where a person's other views may replace the neutral one, once each has been warped to its shape."""

import cv2
import numpy as np

from unvisor_models.face import portrait
from unvisor_models.face.pixels import smoothstep
from unvisor_models.face.portrait import Box
from unvisor_models.render.warp import SOURCE_SCALE, grid_of

# Heights over which one region's views give way to the next one's: from the forehead to the eyes, and on to the mouth.
BROWS, CHEEKS = (72, 79), (121, 135)


def fading(box: Box, top: tuple[int, int], bottom: tuple[int, int], side: int) -> np.ndarray:
    """The box at 512 px: 1 within it, and falling to 0 over two ranges of heights and at its sides."""
    grid = grid_of(box, SOURCE_SCALE)
    ys = grid.ys[:, None] + box.top
    rows = smoothstep((ys - top[0]) / (top[1] - top[0])) * smoothstep((bottom[1] - ys) / (bottom[1] - bottom[0]))
    return rows * smoothstep(np.minimum(grid.xs, box.width - grid.xs) / side)


def on_face(box: Box, landmarks: np.ndarray) -> np.ndarray:
    """The box at 512 px. Hair, collar and room always stay the neutral view's."""
    return cv2.resize(box.of(portrait.face_mask(landmarks)), None, fx=SOURCE_SCALE, fy=SOURCE_SCALE)
