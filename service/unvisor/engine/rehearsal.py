"""Takes a model through every step that a stream can ask for. A GPU then has all its graphs before it serves."""

import numpy as np

from unvisor.engine.canary import read_recording
from unvisor_models.backends import probe
from unvisor_models.catalogue.models import Model
from unvisor_models.face.state import Camera, Head
from unvisor_models.inputs.observation import Observation
from unvisor_models.media.codecs import decode_patch
from unvisor_models.media.photos import MAX_PHOTO_PIXELS
from unvisor_models.render.staging import SQUARE_SIZES, WIDE_SIZES, Staging

STAGINGS = [
    Staging(size, wide=size in WIDE_SIZES, alpha=alpha) for size in SQUARE_SIZES + WIDE_SIZES for alpha in (False, True)
] + [Staging(size, np.zeros((1, 1, 3), np.uint8)) for size in SQUARE_SIZES]


def rehearse(model: Model) -> None:
    model.runner.run_all({name: probe.rows(spec) for name, spec in model.manifest.networks.items()})
    recording = read_recording()
    patches = {Camera(image.name): decode_patch(image.data, MAX_PHOTO_PIXELS) for image in recording.frames[0].images}
    for staging in STAGINGS:
        stream = model.open(recording.reference, staging)
        for number, head in enumerate([None, Head()]):
            model.restore([(stream, Observation(33_333 * number, patches, head=head))])
