import cv2
import numpy as np
import pytest

from unvisor_models.enrolment import sample_portrait
from unvisor_models.errors import InputError
from unvisor_models.face.state import Camera
from unvisor_models.inputs.cameras.rig import PRESETS, Rig, View
from unvisor_models.media.photos import decode_photo

LEFT, RIGHT, MOUTH = (
    decode_photo(sample_portrait())[y : y + 40, x : x + 48, 1] for y, x in [(84, 226), (80, 180), (128, 200)]
)


def same(a, b, within=0.0):
    return a.shape == b.shape and np.abs(a.astype(int) - b).mean() <= within


@pytest.mark.parametrize("name", PRESETS)
def test_every_preset_serves_any_subset_of_cameras_and_sizes(name):
    for image in (LEFT, LEFT[:1, :1]):
        patches = Rig.preset(name).apply({"left": image, "mouth": image})
        assert patches.keys() == {Camera.LEFT, Camera.MOUTH}
        assert all(patch.size for patch in patches.values())


def test_joined_presets_split_paired_eyes_and_widen_a_squeezed_mouth():
    squeezed = cv2.resize(MOUTH, (24, 40), interpolation=cv2.INTER_AREA)
    rig = Rig.preset("bigscreen-beyond-2e + vive-facial-tracker")
    patches = rig.apply({"eyes": np.hstack([LEFT, RIGHT]), "mouth": np.hstack([squeezed, 0 * squeezed])})
    assert same(patches[Camera.LEFT], LEFT) and same(patches[Camera.RIGHT], RIGHT)
    assert same(patches[Camera.MOUTH], MOUTH, within=4)


def test_a_paired_image_may_come_under_each_cameras_name():
    pair = np.hstack([LEFT, RIGHT])
    assert same(Rig.preset("pupil-neon").apply({"left": pair, "right": pair})[Camera.RIGHT], RIGHT)


@pytest.mark.parametrize(
    ("sent", "view"),
    [
        (np.rot90(LEFT), View(rotation=90)),
        (np.rot90(LEFT, -1), View(rotation=-90)),
        (np.rot90(LEFT, 2), Rig.preset("pupil-core").right),
        (LEFT[::-1], View(flip_vertical=True)),
        (np.rot90(LEFT[:, ::-1]), View(rotation=90, flip_horizontal=True)),
    ],
)
def test_turns_and_flips_are_exact(sent, view):
    assert same(view.apply(sent), LEFT)


def test_other_angles_turn_clockwise_too():
    noon = np.zeros((41, 41), np.uint8)
    noon[6, 20] = 255
    assert np.unravel_index(View(rotation=45).apply(noon).argmax(), noon.shape) == (10, 30)


def test_a_file_saved_by_notepad(tmp_path):
    (tmp_path / "my rig.toml").write_bytes(b"\xef\xbb\xbf[left]\r\nrotation = 90 # caf\xc3\xa9\r\n")
    assert Rig.load(str(tmp_path / "my rig.toml")) == Rig(left=View(rotation=90))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[left]\nrotate = 90", "left.rotate.*rotation"),
        ("[nose]", "nose.*left, right, mouth"),
        ("[left]\ncrop = [0, 0, 400, 400]", "left.crop.*fractions"),
        ("[mouth]\nsqueeze = 100", "mouth.squeeze"),
        ("[mouth]\nrotation = nan", "mouth.rotation"),
        ("[left]\nrotation = 1,5", "line 2"),
    ],
)
def test_mistakes_are_named(text, cause):
    with pytest.raises(InputError, match=cause):
        Rig.from_toml(text)


def test_a_preset_name_is_never_a_path():
    with pytest.raises(InputError, match="presets are"):
        Rig.preset("../rig_presets/aria")
