"""The steps of drawing that have a binding for each kind of array: OpenCV for NumPy's, and PyTorch for tensors.

Pictures are (B, H, W, C), from 0 to 255. A stream's are RGBA bytes, which OpenCV samples three times as fast as RGB,
and both bindings round them alike. Floats, as in training, stay floats. In NumPy a list of pictures serves as a batch
to sample from, which saves stacking them.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from unvisor_models.backends.arrays import Array, functional, like, namespace
from unvisor_models.face.pixels import blend

_GREY = np.array([0.299, 0.587, 0.114], np.float32)
_BAND_PIXELS = 1 << 14  # whose floats fit the cache
_ALPHA = np.array([0, 0, 0, 255], np.uint8).view(np.uint32)


def sample(pictures: Array, xs: Array, ys: Array, cubic: bool = False) -> Array:
    """Each picture at its points (B, H, W), where a pixel's centre is a whole number. Edges repeat."""
    if isinstance(xs, np.ndarray):
        how = cv2.INTER_CUBIC if cubic else cv2.INTER_LINEAR
        sampled = np.empty((*xs.shape, pictures[0].shape[2]), pictures[0].dtype)
        for index in range(len(xs)):
            cv2.remap(pictures[index], xs[index], ys[index], how, sampled[index], cv2.BORDER_REPLICATE)
        return sampled
    _, height, width, _ = pictures.shape
    grid = namespace(xs).stack([(2 * xs + 1) / width - 1, (2 * ys + 1) / height - 1], axis=-1)
    kind = "bicubic" if cubic else "bilinear"
    return _of_planes(functional().grid_sample(_planes(pictures), grid, kind, "border", False), pictures)


def repeated(picture: Array, batch: Array) -> Array:
    """One picture for each of a batch to sample from."""
    return (
        [picture] * len(batch) if isinstance(batch, np.ndarray) else like(picture, batch).expand(len(batch), -1, -1, -1)
    )


def mean(pictures: Sequence[Array], weights: Array) -> Array:
    """Of K batches of pictures, by weights (B, K). It serves only to sample from, or to copy."""
    if not isinstance(weights, np.ndarray):
        shares, result = weights / weights.cumsum(1).clamp(min=1e-9), pictures[0]
        for index in range(1, len(pictures)):
            result = mix(result, pictures[index], shares[:, index, None, None])
        return result
    means = []
    for index, row in enumerate(weights.tolist()):
        (total, result), *others = ((weight, one[index]) for weight, one in zip(row, pictures, strict=True) if weight)
        for weight, picture in others:
            total += weight
            result = cv2.addWeighted(result, 1 - weight / total, picture, weight / total, 0)
        means.append(result)
    return means[0][None] if len(means) == 1 else means


def mix(under: Array, over: Array, share: Array) -> Array:
    """`share` (B, H, W) is that of `over`."""
    if not isinstance(under, np.ndarray):
        return _rounded(under + (over.float() - under) * share[..., None], under)
    return blend(_tall(under), _tall(over), _tall(share)).reshape(under.shape)


def shade(pictures: Array, gain: Array) -> Array:
    """Multiplies the colours by `gain` (B, H, W). Alpha stays."""
    if not isinstance(pictures, np.ndarray):
        colours = _rounded((pictures[..., :3] * gain[..., None]).clamp(0, 255), pictures)
        return namespace(pictures).concatenate([colours, pictures[..., 3:]], axis=-1)
    tall, gains, shaded = _tall(pictures), _tall(gain), np.empty(pictures.shape, np.uint8)
    spread, rows = cv2.COLOR_GRAY2RGBA if tall.shape[2] == 4 else cv2.COLOR_GRAY2RGB, _BAND_PIXELS // tall.shape[1]
    for band in (slice(top, top + rows) for top in range(0, len(tall), rows)):
        cv2.multiply(tall[band], cv2.cvtColor(gains[band], spread), _tall(shaded)[band], dtype=cv2.CV_8U)
    return shaded


def blur(pictures: Array, sigma: float) -> Array:
    reach = round(2.5 * sigma)
    if isinstance(pictures, np.ndarray):
        size, blurred = (2 * reach + 1,) * 2, np.empty(pictures.shape, pictures.dtype)
        for index in range(len(pictures)):
            cv2.GaussianBlur(pictures[index], size, sigma, blurred[index], borderType=cv2.BORDER_REPLICATE)
        return blurred
    places, channels = namespace(pictures).arange(-reach, reach + 1, device=pictures.device), pictures.shape[-1]
    taps = (-0.5 * (places / sigma) ** 2).softmax(0).expand(channels, 1, 1, -1)
    planes = functional().pad(_planes(pictures), (reach,) * 4, "replicate")
    for kernel in (taps, taps.mT):
        planes = functional().conv2d(planes, kernel, groups=channels)
    return _of_planes(planes, pictures)


def sharpen(pictures: Array, share: float) -> Array:
    """Each pixel moves away from each of its four neighbours, by a share of their difference."""
    if not isinstance(pictures, np.ndarray):
        padded = functional().pad(_planes(pictures), (1,) * 4, "replicate")
        around = padded[..., 1:-1, :-2] + padded[..., 1:-1, 2:] + padded[..., :-2, 1:-1] + padded[..., 2:, 1:-1]
        return _of_planes((1 + 4 * share) * padded[..., 1:-1, 1:-1] - share * around, pictures)
    kernel = np.array([[0, -share, 0], [-share, 1 + 4 * share, -share], [0, -share, 0]], np.float32)
    sharp = np.empty(pictures.shape, pictures.dtype)
    for index in range(len(pictures)):
        cv2.filter2D(pictures[index], -1, kernel, sharp[index], borderType=cv2.BORDER_REPLICATE)
    return sharp


def halve(pictures: Array) -> Array:
    if not isinstance(pictures, np.ndarray):
        return _of_planes(functional().avg_pool2d(_planes(pictures), 2) + 0.01, pictures)  # OpenCV rounds halves up
    count, height, width, channels = pictures.shape
    halved = cv2.resize(_tall(pictures), (width // 2, count * height // 2), interpolation=cv2.INTER_AREA)
    return halved.reshape(count, height // 2, width // 2, channels)


def mirror(pictures: Array) -> Array:
    return (
        cv2.flip(_tall(pictures), 1).reshape(pictures.shape) if isinstance(pictures, np.ndarray) else pictures.flip(2)
    )


def colour_planes(pictures: Array) -> Array:
    """(B, 3, H, W), as floats."""
    if not isinstance(pictures, np.ndarray):
        return _planes(pictures)[:, :3]
    return np.array([cv2.split(picture)[:3] for picture in pictures], np.float32)


def grey(pictures: Array) -> Array:
    """(B, H, W): whole numbers, as floats."""
    if not isinstance(pictures, np.ndarray):
        return (pictures[..., :3] * like(_GREY, pictures)).sum(-1).round()
    return cv2.cvtColor(_tall(pictures), cv2.COLOR_RGBA2GRAY).astype(np.float32).reshape(pictures.shape[:3])


def difference(one: Array, other: Array) -> Array:
    if not isinstance(one, np.ndarray):
        return one.maximum(other) - one.minimum(other)
    return cv2.absdiff(_tall(one), _tall(other)).reshape(one.shape)


def with_change(pictures: Array, before: Array, after: Array) -> Array:
    """Adds what makes `before` into `after`."""
    if not isinstance(pictures, np.ndarray):
        return _rounded(pictures.float() + after - before, pictures)
    before, after = _tall(before), _tall(after)
    lighter = cv2.add(_tall(pictures), cv2.subtract(after, before))
    return cv2.subtract(lighter, cv2.subtract(before, after)).reshape(pictures.shape)


def with_planes(pictures: Array, planes: Array) -> Array:
    """Adds planes (B, 3, h, w) to RGBA pictures, enlarged to their size."""
    height, width = pictures.shape[1:3]
    if not isinstance(pictures, np.ndarray):
        change = functional().pad(functional().interpolate(planes, (height, width), mode="bicubic"), (0, 0, 0, 0, 0, 1))
        return _of_planes(_planes(pictures) + change, pictures)
    added, unchanged = np.empty(pictures.shape, np.uint8), np.zeros(planes.shape[2:], np.float32)
    for index in range(len(pictures)):
        change = cv2.merge([*planes[index], unchanged])
        if len(change) < height:
            change = cv2.resize(change, (width, height), interpolation=cv2.INTER_CUBIC)
        cv2.add(pictures[index], change, added[index], dtype=cv2.CV_8U)
    return added


def without_alpha(pictures: Array) -> Array:
    if not isinstance(pictures, np.ndarray):
        return pictures[..., :3]
    return cv2.cvtColor(_tall(pictures), cv2.COLOR_RGBA2RGB).reshape(*pictures.shape[:3], 3)


def premultiplied(pictures: Array) -> Array:
    if not isinstance(pictures, np.ndarray):
        return shade(pictures, pictures[..., 3] / 255)
    return cv2.cvtColor(_tall(pictures), cv2.COLOR_RGBA2mRGBA).reshape(pictures.shape)


def lay_over(over: Array, under: Array) -> Array:
    """RGB, of premultiplied RGBA over opaque RGBA."""
    if not isinstance(over, np.ndarray):
        return _rounded(over[..., :3] + under[..., :3] * (1 - over[..., 3:] / 255), over)
    showing = (over.view(np.uint32) & _ALPHA ^ under.view(np.uint32)).view(np.uint8)  # `under`, with the other's alpha
    return without_alpha(cv2.add(_tall(over), _tall(premultiplied(showing))).reshape(over.shape))


def _tall(batch: np.ndarray) -> np.ndarray:
    return batch[0] if len(batch) == 1 else batch.reshape(-1, *batch.shape[2:])


def _planes(pictures: Array) -> Array:
    return pictures.permute(0, 3, 1, 2).float()


def _of_planes(planes: Array, kind: Array) -> Array:
    return _rounded(planes.permute(0, 2, 3, 1), kind)


def _rounded(colours: Array, kind: Array) -> Array:
    return colours if kind.is_floating_point() else colours.clamp(0, 255).round().to(kind.dtype)
