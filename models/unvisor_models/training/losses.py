"""The live model's losses. Each also returns the figures that progress shows, in pixels or decibels."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unvisor_models.face.features import EYE, IRIS, Feature, lid_gap, lip_gap
from unvisor_models.inputs.cameras.calibration import ALIGNER_UNIT, FINDER_UNIT
from unvisor_models.training.perceptual import Perceptual

Loss = tuple[Tensor, dict[str, Tensor]]
_NO_IDEA = 1.5  # the log error to report for a cell that shows nothing of use
_MID_GREY = 128


def finder_loss(output_BN: Tensor, _: Tensor, offsets_B2C: Tensor, known_BC: Tensor) -> Loss:
    loss, error = surface_loss(output_BN, offsets_B2C, known_BC)
    return loss, {"found_px": error * FINDER_UNIT}


def aligner_loss(
    feature: Feature,
    output_BN: Tensor,
    _: Tensor,
    offsets_B2C: Tensor,
    known_BC: Tensor,
    moves_BK2: Tensor,
    trust_B: Tensor,
) -> Loss:
    loss, error = surface_loss(output_BN, offsets_B2C, known_BC)
    wrong_BK2 = output_BN[:, -moves_BK2[0].numel() :].view_as(moves_BK2) - moves_BK2
    # What people notice is how far things open and where the eye looks, more than where each point lies.
    if feature is EYE:
        gap_B, other_B = lid_gap(wrong_BK2), (wrong_BK2[:, IRIS] - wrong_BK2[:, [0, 8]].mean(1)).abs().mean(1)
    else:
        gap_B, other_B = lip_gap(wrong_BK2), (wrong_BK2[:, 10, 0] - wrong_BK2[:, 0, 0]).abs() / 2
    points, gap, other = (
        (part_B * trust_B).sum() / (trust_B.sum() + 1e-3)
        for part_B in (wrong_BK2.abs().mean((1, 2)), gap_B.abs(), other_B)
    )
    figures = {"map_px": error, "points_px": points, "gap_px": gap, "gaze_px" if feature is EYE else "corner_px": other}
    return 0.7 * loss + 3 * points + 1.2 * gap + other, {name: value * ALIGNER_UNIT for name, value in figures.items()}


class FusionLoss:
    def __init__(self, perceptual: Perceptual | None) -> None:
        self._perceptual = perceptual

    def __call__(self, change_BCHW: Tensor, planes_BCHW: Tensor, truth_BCHW: Tensor) -> Loss:
        loss, figures = _pixel_loss(change_BCHW, planes_BCHW, truth_BCHW)
        if self._perceptual:
            pictures = fusion_judged(change_BCHW, planes_BCHW, truth_BCHW)
            figures["perceptual"] = self._perceptual(*(one[: len(one) // 2] for one in pictures))
            loss = loss + 2 * figures["perceptual"]
        return loss, figures


def fusion_judged(change_BCHW: Tensor, planes_BCHW: Tensor, truth_BCHW: Tensor) -> tuple[Tensor, Tensor]:
    """Fused and true pictures (B, H, W, 3) with skin at mid-grey: the middles of a few, since judging is costly."""
    size, count = truth_BCHW.shape[-1], max(len(truth_BCHW) // 4, 2)
    middle = np.s_[:count, :, size // 6 : 3 * size // 4, size // 6 : -size // 6]
    made, real = planes_BCHW[:, :3][middle] + change_BCHW[middle], truth_BCHW[middle]
    return _MID_GREY * made.permute(0, 2, 3, 1).clamp(min=0), _MID_GREY * real.permute(0, 2, 3, 1)


def _pixel_loss(change_BCHW: Tensor, planes_BCHW: Tensor, truth_BCHW: Tensor) -> Loss:
    warped_BCHW = planes_BCHW[:, :3]
    face_BCHW = warped_BCHW + change_BCHW
    # The inside of a mouth or an eye is a small part of the window, and most of what people look at.
    wrong_BCHW = (face_BCHW - truth_BCHW) * (1 + _dilated(planes_BCHW[:, 6])[:, None])
    squared_B = wrong_BCHW.square().mean((1, 2, 3))
    grey_BHW, true_grey_BHW = face_BCHW.mean(1), truth_BCHW.mean(1)
    fine_BHW, true_fine_BHW = _laplacian(grey_BHW), _laplacian(true_grey_BHW)
    # A pixel loss alone pays for blur wherever it is unsure. Asking for the right amount of detail stops that.
    amount = functional.avg_pool2d(fine_BHW.abs() - true_fine_BHW.abs(), 8).abs().mean()
    edges = sum((grey_BHW - true_grey_BHW).diff(dim=axis).abs().mean() for axis in (1, 2))
    # Teeth and whites that are a little out of place cost least when they are dull, so their colour is asked for apart.
    aperture_BHW = planes_BCHW[:, 6]
    made_BC, true_BC = (
        brightest_colour(_MID_GREY * one.permute(0, 2, 3, 1), aperture_BHW) for one in (face_BCHW, truth_BCHW)
    )
    area_B = aperture_BHW.sum((1, 2))
    whites = ((made_BC - true_BC).abs().mean(1) * area_B / (area_B + 60)).mean() / _MID_GREY
    loss = wrong_BCHW.abs().mean() + 0.7 * (squared_B + 1e-6).sqrt().mean() + 0.6 * edges + 1.8 * amount + 0.15 * whites
    gain = 10 * torch.log10((warped_BCHW - truth_BCHW).square().mean() / (face_BCHW - truth_BCHW).square().mean())
    return 20 * loss, {"over_warped_db": gain, "detail": fine_BHW.abs().mean() / true_fine_BHW.abs().mean()}


def brightest_colour(pictures_BHWC: Tensor, inside_BHW: Tensor) -> Tensor:
    """(B, 3): the colour of the brighter pixels within a mask, in grey levels."""
    weights_BN = (pictures_BHWC[..., 1].detach() / 25 + (inside_BHW + 1e-9).log()).flatten(1).softmax(1)
    return (weights_BN[:, None] @ pictures_BHWC.flatten(1, 2))[:, 0]


def surface_loss(output_BN: Tensor, offsets_B2C: Tensor, known_BC: Tensor) -> tuple[Tensor, Tensor]:
    """A Laplace likelihood, so that each cell also learns how far it should be trusted."""
    planes_B3C = output_BN[:, : 3 * known_BC.shape[1]].unflatten(1, (3, -1))
    error_BC, log_spread_BC = (planes_B3C[:, :2] - offsets_B2C).abs().mean(1), planes_B3C[:, 2].clamp(-5, 5)
    likelihood_BC = error_BC * torch.exp(-log_spread_BC) + log_spread_BC
    unknown_BC = 0.15 * (_NO_IDEA - log_spread_BC).relu()
    loss = (known_BC * (likelihood_BC + error_BC) + (1 - known_BC) * unknown_BC).mean()
    return loss, (error_BC * known_BC).sum() / (known_BC.sum() + 1e-3)


def _dilated(masks_BHW: Tensor) -> Tensor:
    """With the batch as channels, which a CPU pools five times as fast."""
    return functional.max_pool2d(masks_BHW[None].contiguous(memory_format=torch.channels_last), 5, 1, 2)[0].contiguous()


def _laplacian(grey_BHW: Tensor) -> Tensor:
    return grey_BHW.diff(2, dim=1)[:, :, 1:-1] + grey_BHW.diff(2, dim=2)[:, 1:-1]
