"""The paper's geometric baseline: FIC-Net's local networks, then Poisson blending (Pérez et al., 2003)."""

import numpy as np

from unvisor_models.fic import collage
from unvisor_models.fic.model import FicModel


class PoissonModel(FicModel):
    def fuse(self, collages: np.ndarray) -> np.ndarray:
        return np.array([blend(planes) for planes in collages])


def blend(planes: np.ndarray) -> np.ndarray:
    """Keeps the gradients within each patch, and takes level and colour from the face around them.

    The patches touch, so they are solved as one rectangle. OpenCV's `seamlessClone` takes one at a time, and would
    read the reference under the others, which in the paper's protocol is the answer.
    """
    owners = collage.paste(np.zeros(planes.shape[1:], int), range(1, len(collage.BOXES) + 1))
    rows, columns = np.nonzero(owners)
    inside = np.s_[..., rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    known = np.zeros_like(planes)
    for axis, shift in ((-1, 1), (-1, -1), (-2, 1), (-2, -1)):
        neighbours, theirs = np.roll(planes, shift, axis), np.roll(owners, shift, axis)
        known += (planes - neighbours) * (theirs == owners) + neighbours * (theirs == 0)
    (down, tall), (across, wide) = map(_eigenpairs, owners[inside].shape)
    blended = planes.copy()
    blended[inside] = tall @ (tall @ known[inside] @ wide / (down[:, None] + across)) @ wide
    return blended


def _eigenpairs(length: int) -> tuple[np.ndarray, np.ndarray]:
    """Of the Laplacian on a line with fixed ends. The vectors are sines, and their matrix is its own inverse."""
    places = np.arange(1, length + 1)
    angles = np.pi * places / (length + 1)
    return 2 - 2 * np.cos(angles), np.sqrt(2 / (length + 1)) * np.sin(np.outer(angles, places))
