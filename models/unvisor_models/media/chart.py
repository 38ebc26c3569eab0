"""Line charts against a count, side by side in a PNG file. A plotting library would add 80 MB to an install."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from unvisor_models.media.outputs import MARK

# Pixels. Pillow does not smooth its lines, so all is drawn large and then reduced.
_ZOOM = 3
_WIDTH, _HEIGHT = 1650, 1200
_LEFT, _RIGHT, _TOP, _BOTTOM = 170, 1590, 110, 1030
_TEXT, _DASH = 40, 14
_COLOURS = ("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd")
_MOST_TICKS = 8


@dataclass(frozen=True)
class Line:
    label: str
    points: Sequence[tuple[float, float]]
    colour: int | None = None  # a place in the palette, or grey
    dashed: bool = False


@dataclass(frozen=True)
class Chart:
    title: str
    counted: str
    lines: Sequence[Line]
    limit: tuple[str, float]  # a level to mark, and its label
    logarithmic: bool = False


def write_charts(charts: Sequence[Chart], path: Path) -> None:
    sheet = Image.new("RGB", (_WIDTH * len(charts), _HEIGHT))
    for index, chart in enumerate(charts):
        sheet.paste(_draw(chart), (_WIDTH * index, 0))
    notes = PngInfo()
    notes.add_text("Software", MARK)
    sheet.reduce(_ZOOM).save(path, "PNG", pnginfo=notes)


def _draw(chart: Chart) -> Image.Image:
    image = Image.new("RGB", (_WIDTH, _HEIGHT), "white")
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(_TEXT)
    name, limit = chart.limit
    counts, values = np.array([(1, limit), *(point for line in chart.lines for point in line.points)]).T
    across = _ticks(counts.max())
    up = _decades(values) if chart.logarithmic else _ticks(values.max())
    scale = np.log if chart.logarithmic else np.asarray

    def place(count: float, value: float) -> tuple[float, float]:
        y = np.interp(scale(value), scale(up[[0, -1]]), (_BOTTOM, _TOP))
        return _LEFT + (_RIGHT - _LEFT) * count / across[-1], float(y)

    pen.text(((_LEFT + _RIGHT) / 2, _TOP - _TEXT), chart.title, "black", font, "ms")
    pen.text(((_LEFT + _RIGHT) / 2, _HEIGHT - _TEXT), chart.counted, "black", font, "ms")
    for count in across:
        pen.text((place(count, up[0])[0], _BOTTOM + _TEXT), f"{count:g}", "black", font, "mm")
    for value in up:
        pen.line([place(0, value), place(across[-1], value)], "gainsboro", _ZOOM)
        pen.text((_LEFT - _TEXT / 2, place(0, value)[1]), f"{value:g}", "black", font, "rm")
    for row, line in enumerate([*chart.lines, Line(name, [(0, limit), (across[-1], limit)], dashed=True)], 1):
        colour = "grey" if line.colour is None else _COLOURS[line.colour % len(_COLOURS)]
        points, y = [place(*point) for point in sorted(line.points)], _TOP + 1.3 * _TEXT * row
        for start, end in [*pairwise(points), ((_LEFT + _TEXT, y), (_LEFT + 3 * _TEXT, y))]:
            _stroke(pen, start, end, colour, line.dashed)
        for point in points if line.colour is not None else ():
            pen.circle(point, 4 * _ZOOM, colour)
        pen.text((_LEFT + 3.5 * _TEXT, y), line.label, "black", font, "lm")
    return image


def _stroke(pen: ImageDraw.ImageDraw, start: Sequence[float], end: Sequence[float], colour: str, dashed: bool) -> None:
    dashes = 1 + int(np.linalg.norm(np.subtract(end, start)) / (2 * _DASH)) if dashed else 1
    for dash in np.linspace(start, end, 2 * dashes).reshape(-1, 4):
        pen.line(dash.tolist(), colour, 2 * _ZOOM)


def _ticks(most: float) -> np.ndarray:
    """Round whole numbers, from 0 until they reach `most`."""
    steps = np.outer(10.0 ** np.arange(9), (1, 2, 5)).ravel()
    step = steps[steps * _MOST_TICKS >= most][0]
    return step * np.arange(np.ceil(most / step) + 1)


def _decades(values: np.ndarray) -> np.ndarray:
    return 10 ** np.arange(np.floor(np.log10(values.min())), np.floor(np.log10(values.max())) + 2)
