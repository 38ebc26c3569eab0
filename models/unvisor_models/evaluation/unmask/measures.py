"""Measures of restored frames against a case's truth, and the pictures that go with them."""

import cv2
import numpy as np

from unvisor_models.evaluation.similarity import mean_ssim, ssim_map
from unvisor_models.evaluation.unmask.cases import Case, Frames
from unvisor_models.face.features import EYE, lid_gap
from unvisor_models.face.portrait import Box
from unvisor_models.media.sheets import fit, grid, labelled

_SSIM_EVERY = 3  # frames
_WORST_ERROR = 64  # grey levels; the top of an error map's scale
_EYES = Box(64, 80, 128, 56)
_BLINK_FRAMES = 8
_ONE_PIXEL = np.ones((3, 3), np.uint8)


def psnr(frames: Frames, case: Case, inside: bool = True) -> float:
    """Inside the headset's mask, or of whole frames. Errors are pooled over the clip first."""
    squared = count = 0.0
    for frame, moment in zip(frames, case.moments, strict=True):
        squared += cv2.norm(frame, moment.truth, cv2.NORM_L2SQR, moment.mask if inside else None)
        count += 3 * cv2.countNonZero(moment.mask) if inside else frame.size
    return float(10 * np.log10(255**2 * count / max(squared, 1e-6)))


def ssim(frames: Frames, case: Case) -> tuple[float, float]:
    """Of whole frames and inside the mask, over R, G and B, with the Gaussian window of Wang and others."""
    scores = []
    for frame, moment in list(zip(frames, case.moments, strict=True))[::_SSIM_EVERY]:
        each = ssim_map(frame, moment.truth)
        scores.append((mean_ssim(each), each[moment.mask > 0].mean()))
    whole, inside = np.mean(scores, axis=0)
    return float(whole), float(inside)


def seam(frames: Frames, case: Case) -> float:
    """The strength of edges along the outline of the mask and just outside it, over the truth's. A seam raises it."""
    shown = true = 0.0
    for frame, moment in list(zip(frames, case.moments, strict=True))[::_SSIM_EVERY]:
        reach = 2 * round(3 * case.webcam.scale) + 1
        band = cv2.dilate(moment.mask, np.ones((reach, reach), np.uint8)) - cv2.erode(moment.mask, _ONE_PIXEL)
        shown, true = shown + cv2.mean(_edges(frame), band)[0], true + cv2.mean(_edges(moment.truth), band)[0]
    return shown / true


def flicker(frames: Frames, case: Case) -> float:
    """Change from frame to frame under the headset, with the head held still, over the truth's. Flicker raises it."""
    hidden = case.portraits([moment.mask for moment in case.moments])[1:] > 0
    shown, true = (
        np.abs(np.diff(case.portraits(f).astype(np.int16), axis=0))[hidden].mean() for f in (frames, case.truth)
    )
    return float(shown / true)


def error_row(case: Case, contenders: dict[str, Frames]) -> list[np.ndarray]:
    """The middle frame of each contender, and where it is wrong."""
    index = len(case.moments) // 2
    moment = case.moments[index]
    left, top, width, height = cv2.boundingRect(moment.mask)
    side = min(round(200 * case.webcam.scale), *moment.mask.shape)
    corner = np.clip(
        [left + (width - side) // 2, top + height - side * 6 // 10], 0, np.array(moment.mask.shape[::-1]) - side
    )
    box = Box(int(corner[0]), int(corner[1]), side, side)
    tiles = {case.label: moment.frame, "truth": moment.truth}
    for name, frames in contenders.items():
        error = np.sqrt(np.square(frames[index] - moment.truth.astype(np.float32)).mean(2))
        heat = cv2.applyColorMap(cv2.convertScaleAbs(error, alpha=255 / _WORST_ERROR), cv2.COLORMAP_INFERNO)[..., ::-1]
        tiles |= {name: frames[index], f"error of {name}": heat}
    return [labelled(fit(box.of(tile), 224), caption) for caption, tile in tiles.items()]


def blink_depth(case: Case) -> float:
    gaps = _gaps(case)
    return float(1 - gaps.min() / np.median(gaps))


def blink_sheet(case: Case, contenders: dict[str, Frames]) -> np.ndarray:
    """The case's deepest blink, frame by frame."""
    first = int(np.clip(_gaps(case).argmin() - 3, 0, max(len(case.moments) - _BLINK_FRAMES, 0)))
    rows = {"frame": [moment.frame for moment in case.moments], "truth": case.truth, **contenders}
    return grid(
        [
            [
                labelled(cv2.resize(_EYES.of(portrait), None, fx=1.5, fy=1.5), f"{name} {index}")
                for index, portrait in enumerate(case.portraits(frames)[first : first + _BLINK_FRAMES], first)
            ]
            for name, frames in rows.items()
        ]
    )


def _gaps(case: Case) -> np.ndarray:
    return lid_gap(EYE.shape(case.shot.landmarks[: case.length]))


def _edges(image: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    return cv2.magnitude(cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1))
