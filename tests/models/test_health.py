import cv2
import numpy as np
import pytest

from unvisor_models.enrolment import sample_portrait
from unvisor_models.inputs.cameras.health import Health, HealthMonitor, picture_health
from unvisor_models.media.photos import decode_photo

EYE = cv2.resize(decode_photo(sample_portrait())[76:124, 180:228, 0], (240, 240), interpolation=cv2.INTER_CUBIC)


def noisy(patch, seed=0):
    return np.clip(patch + np.random.default_rng(seed).normal(0, 3, patch.shape), 0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    ("patch", "health"),
    [
        (EYE, Health.OK),
        (EYE * 0.2, Health.OK),
        (np.where(np.arange(240)[:, None] < 150, 255, EYE), Health.OK),
        (EYE * 0.05, Health.DARK),
        (EYE * 4.0, Health.BURNT),
        (cv2.GaussianBlur(EYE, (0, 0), 18), Health.BLURRED),
        (EYE[:1, :1], Health.BLURRED),
    ],
    ids=["good", "dim", "burnt lid", "dark", "burnt", "smeared", "one pixel"],
)
def test_faults_are_told_from_hard_but_working_cameras(patch, health):
    assert picture_health(noisy(patch)) == health


def test_a_repeated_picture_is_frozen_after_a_second_and_a_still_eye_is_not():
    stuck, still = HealthMonitor(), HealthMonitor()
    times = [0, 500_000, 999_999, 1_000_000]
    assert [stuck.check(EYE, time) for time in times] == [Health.OK] * 3 + [Health.FROZEN]
    assert {still.check(noisy(EYE, time), time) for time in times} == {Health.OK}
    assert stuck.check(noisy(EYE), 1_100_000) == Health.OK
