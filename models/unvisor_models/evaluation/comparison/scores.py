"""The paper's measures of one frame, and the colour error that it says they miss. Pixels run from 0 to 1."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from unvisor_models.evaluation import measures
from unvisor_models.evaluation.similarity import ciede2000, to_lab
from unvisor_models.face.portrait import FACE_BOX, SIZE, Box

Scores = dict[str, float]
Distance = Callable[[np.ndarray, np.ndarray, Box], float]
_WHOLE = Box(0, 0, SIZE, SIZE)
_INSIDE_SHARE = FACE_BOX.width * FACE_BOX.height / SIZE**2  # the three patches tile the face box


@dataclass(frozen=True)
class Result:
    split: str
    protocol: str
    method: str
    shot: str
    frame: int
    skin_tone: str
    scores: Scores


def score(face: np.ndarray, truth: np.ndarray, lpips: Distance | None) -> Scores:
    pair = face[None], truth[None]
    whole, inside, features = (
        float(measures.squared_errors(*pair, boxes)[0]) / 255**2
        for boxes in ((_WHOLE,), (FACE_BOX,), measures.EYES_AND_MOUTH)
    )
    return {
        "mse": whole,
        "mse_in": inside,
        "mse_out": max(whole - inside * _INSIDE_SHARE, 0) / (1 - _INSIDE_SHARE),
        "mse_features": features,
        "ssim": measures.ssim(*pair, _WHOLE),
        "delta_e": float(ciede2000(to_lab(FACE_BOX.of(face)), to_lab(FACE_BOX.of(truth))).mean()),
        **({"lpips": lpips(*pair, _WHOLE)} if lpips else {}),
    }


def summarise(results: Sequence[Result]) -> Scores:
    """Means over frames. PSNR pools each shot's errors first, and the run time is a median."""
    means = {name: float(np.mean([one.scores[name] for one in results])) for name in results[0].scores}
    shots: dict[str, list[Scores]] = {}
    for one in results:
        shots.setdefault(one.shot, []).append(one.scores)
    pooled = [np.mean([scores["mse"] for scores in frames]) for frames in shots.values()]
    means["psnr"] = float(np.mean(-10 * np.log10(np.maximum(pooled, 1e-10))))
    means["ms"] = 1000 * float(np.median([one.scores["seconds"] for one in results]))
    for tone in {one.skin_tone for one in results}:
        means[f"delta_e_{tone}"] = float(np.mean([one.scores["delta_e"] for one in results if one.skin_tone == tone]))
    return means
