"""Two standard measures of how alike pictures are: SSIM and the CIEDE2000 colour difference."""

import cv2
import numpy as np

_SIGMA, _RADIUS = 1.5, 5  # of SSIM's window
_C1, _C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
_RGB_TO_XYZ = np.array([[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]])
_D65 = np.array([0.95047, 1, 1.08883])


def ssim_map(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """For each pixel and channel of pictures from 0 to 255, with the Gaussian window of Wang and others (2004)."""

    def local(values: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(values, (2 * _RADIUS + 1,) * 2, _SIGMA, borderType=cv2.BORDER_REFLECT)

    a, b = a.astype(float), b.astype(float)
    mean_a, mean_b = local(a), local(b)
    product, squares = mean_a * mean_b, mean_a**2 + mean_b**2
    covariance, variances = local(a * b) - product, local(a**2 + b**2) - squares
    return (2 * product + _C1) * (2 * covariance + _C2) / ((squares + _C1) * (variances + _C2))


def mean_ssim(each: np.ndarray) -> float:
    """Of the pixels whose windows lie within the picture."""
    return float(each[_RADIUS:-_RADIUS, _RADIUS:-_RADIUS].mean())


def to_lab(srgb: np.ndarray) -> np.ndarray:
    """CIELAB of 8-bit pixels. OpenCV's interpolates in a table, which is off by up to half a unit."""
    levels = np.arange(256) / 255
    linear = np.where(levels > 0.04045, ((levels + 0.055) / 1.055) ** 2.4, levels / 12.92)[srgb]
    xyz = linear @ _RGB_TO_XYZ.T / _D65
    x, y, z = np.moveaxis(np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116), -1, 0)
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], -1)


def ciede2000(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Between CIELAB colours, in the notation of Sharma, Wu and Dalal (2005), with angles in degrees."""

    def vivid(chroma: np.ndarray) -> np.ndarray:
        return np.sqrt(chroma**7 / (chroma**7 + 25**7))

    def cos(degrees: np.ndarray) -> np.ndarray:
        return np.cos(np.radians(degrees))

    lightness, a, b = np.moveaxis(np.stack([first, second]), -1, 0)
    a = a * (1.5 - vivid(np.hypot(a, b).mean(0)) / 2)
    chroma, hue = np.hypot(a, b), np.degrees(np.arctan2(b, a)) % 360
    turn = (hue[1] - hue[0] + 180) % 360 - 180
    mean_chroma, mean_hue, off_grey = chroma.mean(0), (hue[0] + turn / 2) % 360, (lightness.mean(0) - 50) ** 2
    t = 1 - 0.17 * cos(mean_hue - 30) + 0.24 * cos(2 * mean_hue) + 0.32 * cos(3 * mean_hue + 6)
    t -= 0.2 * cos(4 * mean_hue - 63)
    d_l = (lightness[1] - lightness[0]) / (1 + 0.015 * off_grey / np.sqrt(20 + off_grey))
    d_c = (chroma[1] - chroma[0]) / (1 + 0.045 * mean_chroma)
    d_h = 2 * np.sqrt(chroma.prod(0)) * np.sin(np.radians(turn / 2)) / (1 + 0.015 * mean_chroma * t)
    r_t = -2 * vivid(mean_chroma) * np.sin(np.radians(60 * np.exp(-(((mean_hue - 275) / 25) ** 2))))
    return np.sqrt(d_l**2 + d_c**2 + d_h**2 + r_t * d_c * d_h)
