import numpy as np
import pytest
from PIL import Image

from unvisor_models.media.chart import Chart, Line, write_charts

BLUE = (0x1F, 0x77, 0xB4)


def drawn(tmp_path, points, logarithmic):
    """The blue pixels of a chart, to the right of its legend."""
    write_charts([Chart("ms", "streams", [Line("a", points, 0)], ("limit", 33), logarithmic)], tmp_path / "chart.png")
    return (np.array(Image.open(tmp_path / "chart.png")) == BLUE).all(2)[:, 150:]


@pytest.mark.parametrize(("logarithmic", "halfway"), [(False, 505), (True, 100)])
def test_a_value_is_drawn_at_its_height(tmp_path, logarithmic, halfway):
    blue = drawn(tmp_path, [(4, 10), (5, 10), (6, halfway), (7, halfway), (8, 1000)], logarithmic)
    columns = np.flatnonzero(blue.any(0))
    low, middle, high = (np.flatnonzero(blue[:, x]).mean() for x in np.percentile(columns, [12, 62, 99]).astype(int))
    assert high < low - 100 and middle == pytest.approx((low + high) / 2, abs=3)


@pytest.mark.parametrize("logarithmic", [False, True])
def test_a_line_without_points_is_left_out(tmp_path, logarithmic):
    assert not drawn(tmp_path, [], logarithmic).any()
