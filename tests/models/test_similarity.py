"""The measures that a plain install computes itself, against SciPy's and scikit-image's."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from skimage.color import deltaE_ciede2000, rgb2lab
from skimage.metrics import structural_similarity

from unvisor_models.evaluation.pose import turn
from unvisor_models.evaluation.similarity import ciede2000, mean_ssim, ssim_map, to_lab


@pytest.fixture(params=[3, 300])
def pair(request):
    """Two pictures, alike or not, with black and grey among their colours."""
    rng = np.random.default_rng(0)
    first = rng.integers(0, 256, (60, 80, 3), np.uint8)
    first[0], first[1] = 0, 128
    return first, rng.normal(first, request.param).clip(0, 255).astype(np.uint8)


def test_ssim(pair):
    whole, each = structural_similarity(
        *pair, channel_axis=2, gaussian_weights=True, use_sample_covariance=False, full=True
    )
    np.testing.assert_allclose(ssim_map(*pair), each, atol=1e-8)
    assert mean_ssim(ssim_map(*pair)) == pytest.approx(whole)


def test_colour_difference(pair):
    np.testing.assert_allclose(ciede2000(*map(to_lab, pair)), deltaE_ciede2000(*map(rgb2lab, pair)), atol=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_the_turn_between_two_faces(seed):
    rng = np.random.default_rng(seed)
    angles, before = rng.uniform(-0.6, 0.6, 3), rng.normal(0, 30, (50, 3))
    after = Rotation.from_euler("YXZ", angles * [-1, -1, 1]).apply(before) + 5
    np.testing.assert_allclose(turn(before, after), angles, atol=1e-8)
