"""Plans the drawing of face states on one stream's enrolment."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import cv2
import numpy as np

from unvisor_models.backends.steps import Keep, Plan, Step
from unvisor_models.enrolment.reference import Expression, Reference
from unvisor_models.face import portrait
from unvisor_models.face.features import EYE, MOUTH
from unvisor_models.face.state import Camera, FaceState
from unvisor_models.inputs.cameras.alignment import MatchedView
from unvisor_models.inputs.cameras.photo import PhotoFeature
from unvisor_models.render import eye_views, mouth_views
from unvisor_models.render.appearance import Appearance
from unvisor_models.render.blending import on_face
from unvisor_models.render.composing import FACE, FOREHEAD, Faces, compose, lined
from unvisor_models.render.eye_views import EyeViews
from unvisor_models.render.filling import with_alpha
from unvisor_models.render.layout import inside
from unvisor_models.render.mouth_views import MouthViews
from unvisor_models.render.order import Order
from unvisor_models.render.photo_light import PhotoLight
from unvisor_models.render.region import Region
from unvisor_models.render.stage import Stage
from unvisor_models.render.textures import Textures
from unvisor_models.render.warp import SOURCE_SCALE, Shown

Matched = Mapping[Camera, MatchedView | None]
_SMILE_STEPS = 12  # in which the eyes follow a smile, so that a speaker's eyes are not redrawn for every frame
_EYES = Camera.RIGHT, Camera.LEFT


class PortraitRenderer:
    def __init__(
        self,
        appearance: Appearance,
        reference: Reference,
        features: Mapping[Camera, PhotoFeature],
        stage: Stage,
        keep: Keep,
    ) -> None:
        self.stage, scale = stage, stage.portrait_size // portrait.SIZE
        light, mouth = PhotoLight.of(reference.image, reference.landmarks), features[Camera.MOUTH]
        softness, textures = light.softness.item(), Textures(keep, scale)
        self._mouth = MouthViews(
            appearance,
            Shown(mouth.pixels, mouth.shape),
            light,
            on_face(MOUTH.box, mouth.landmarks),
            mouth.rest,
            _others(reference, mouth, mouth_views.EXPRESSIONS),
            textures._replace(matte=MOUTH.box.of(stage.photo_matte, SOURCE_SCALE).copy()),
        )
        photo = stage.drawn_photo
        still = with_alpha(FACE.of(photo, scale), FACE.of(stage.drawn_matte, scale))
        self.regions: dict[Camera, Region[Any, Any]] = {
            Camera.MOUTH: Region(mouth, self._mouth, inside(MOUTH.box, FACE).of(still, scale).copy(), softness, keep)
        }
        self._eyes = {}
        for camera in _EYES:
            eye = features[camera]
            others, face = dict(_others(reference, eye, eye_views.EXPRESSIONS)), on_face(EYE.box, eye.landmarks)
            self._eyes[camera] = views = EyeViews(Shown(eye.pixels, eye.shape), others, face, textures)
            box = cv2.cvtColor(EYE.box.of(photo[:, ::-1] if eye.mirrored else photo, scale), cv2.COLOR_RGB2RGBA)
            self.regions[camera] = Region(eye, views, box, softness, keep)
        forehead = inside(FOREHEAD, FACE).of(still, scale).copy()
        if raised := [view.image for view in reference.views if view.expression is Expression.RAISED_BROWS]:
            forehead = lined(forehead, reference.image, raised[0], reference.landmarks)
        self._compose = Step(Order.COMPOSE, f"compose {scale}", partial(compose, scale))
        eyes = tuple(self.regions[camera].showing for camera in _EYES)
        stills = tuple(self.regions[camera].still for camera in _EYES)
        self._face = Faces(
            keep(still), self.regions[Camera.MOUTH].showing, eyes, stills, keep(forehead), [], keep(still)
        )

    def plan(self, state: FaceState, matched: Matched) -> list[tuple[Step, Plan]]:
        """This frame's steps. The last gives its picture."""
        mouth = self.regions[Camera.MOUTH]
        steps = mouth.update(state[Camera.MOUTH], matched.get(Camera.MOUTH), state.nuance)
        smile = 0.0 if mouth.rests else round(self._mouth.smile * _SMILE_STEPS) / _SMILE_STEPS
        for camera in _EYES:
            steps += self.regions[camera].update(state[camera], matched.get(camera), smile)
        last, (right, left) = self._face, (self.regions[camera].showing for camera in _EYES)
        if mouth.showing is not last.mouth or right is not last.eyes[0] or left is not last.eyes[1]:
            brows = [0.0 if self.regions[camera].rests else self._eyes[camera].brows for camera in _EYES]
            self._face = last._replace(mouth=mouth.showing, eyes=(right, left), brows=brows)
            steps.append((self._compose, self._face))
        return [*steps, self.stage.plan(last.face, state)]


def _others(
    reference: Reference, photo: PhotoFeature, wanted: tuple[Expression, ...]
) -> list[tuple[Expression, Shown]]:
    def shown(image: np.ndarray, landmarks: np.ndarray) -> Shown:
        pixels = photo.feature.box.of(image[:, ::-1] if photo.mirrored else image, SOURCE_SCALE)
        return Shown(pixels.copy(), photo.feature.shape(landmarks, photo.mirrored))

    return [
        (view.expression, shown(view.image, view.landmarks)) for view in reference.views if view.expression in wanted
    ]
