"""Plans one stream's turns of the head."""

import numpy as np

from unvisor_models.backends.steps import Keep
from unvisor_models.face.pixels import smoothstep
from unvisor_models.face.state import Head
from unvisor_models.render import turning
from unvisor_models.render.depth import GRID, Relief
from unvisor_models.render.filling import grown
from unvisor_models.render.layout import Layout
from unvisor_models.render.presenting import Turns

EASING_FRAMES = 12


class Turner:
    def __init__(self, relief: Relief, alpha: np.ndarray, nodes: Layout, ease: bool, keep: Keep) -> None:
        """`alpha` is laid out as GRID. With `ease`, the head leaves the photo's pose gradually."""
        planes = [nodes.show(one, GRID) for one in (relief.depth, relief.flank, relief.follows_head)]
        planes.append(nodes.show(grown(alpha, 2), GRID)[..., None] > 0)
        depth, flank, follows_head, near_person = (keep(plane.astype(np.float32)) for plane in planes)
        follows_jaw = relief.follows_jaw(nodes.centres()[1])
        self._turn = Turns(depth, flank, follows_head, near_person, follows_jaw, relief.pivot, None, None)
        self._photo, self._to_front = relief.pose, turning.rotation(relief.pose).T
        self._frames = 0 if ease else EASING_FRAMES

    def plan(self, head: Head, jaw: float) -> Turns:
        pose = turning.limited(head)
        if self._frames < EASING_FRAMES:
            self._frames += 1
            pose = Head(
                *self._photo + np.subtract(pose, self._photo) * smoothstep(np.array(self._frames / EASING_FRAMES))
            )
        return self._turn._replace(rotation=turning.rotation(pose) @ self._to_front, jaw=jaw)
