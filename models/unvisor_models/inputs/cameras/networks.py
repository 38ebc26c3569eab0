"""The networks that look at a camera's picture."""

import torch
from torch import Tensor, nn

from unvisor_models.backends.layers import Residual, convolution
from unvisor_models.face.features import Feature
from unvisor_models.inputs.cameras import reading
from unvisor_models.inputs.cameras.views import ALIGNER_SIZE, FINDER_SIZE


class MapNet(nn.Module):
    """A finder or an aligner. Input, as one row: square planes, and the feature's shape in the photo.

    Output, one row: for each 8 px cell an offset (x, y) and the log of its expected error; then the shape's moves.
    """

    int8_parts = ("encoder", "summary")

    def __init__(self, feature: Feature, aligns: bool) -> None:
        super().__init__()
        facts = 2 * len(feature.points)
        planes, size, values = (3, ALIGNER_SIZE, facts) if aligns else (2, FINDER_SIZE, 0)
        self.picture = (planes, size, size)
        self.input_shape = (planes * size * size + facts,)
        self.cells = size // 8
        self.encoder = nn.Sequential(
            convolution(planes, 16, stride=2, kernel=4),
            convolution(16, 16),
            convolution(16, 32, stride=2),
            Residual(32),
            convolution(32, 64, stride=2),
            Residual(64),
        )
        self.summary = nn.Sequential(convolution(64, 32, stride=2), nn.Flatten())
        self.facts = nn.BatchNorm1d(facts)
        self.mix = nn.Sequential(
            nn.Linear(32 * (self.cells // 2) ** 2 + facts, 128, bias=False), nn.BatchNorm1d(128), nn.ReLU()
        )
        self.broadcast = nn.Linear(128, 64)
        self.cell_features = convolution(64, 48, kernel=1)
        self.cell_head = nn.Conv2d(48, 3, 1)
        self.head = nn.Linear(128 + facts, 3 * self.cells**2 + values)
        self.values = values
        for last in (self.cell_head, self.head):
            nn.init.zeros_(last.weight)

    def forward(self, rows_BN: Tensor) -> Tensor:
        pixels = self.picture[0] * self.picture[1] * self.picture[2]
        facts_BF = self.facts(rows_BN[:, pixels:])
        features_BCHW = self.encoder(rows_BN[:, :pixels].reshape(-1, *self.picture))
        whole_BD = self.mix(torch.cat([self.summary(features_BCHW), facts_BF], 1))
        cells_BCHW = self.cell_head(self.cell_features(features_BCHW + self.broadcast(whole_BD)[:, :, None, None]))
        local_BN = nn.functional.pad(cells_BCHW.flatten(1), (0, self.values))
        return local_BN + self.head(torch.cat([whole_BD, facts_BF], 1))


class ReaderNet(nn.Module):
    """Reads any camera's picture of a feature, with no photo to go by. Its rows are laid out as `reading.Output`."""

    int8_parts = ("fine", "coarse", "summary", "decoder")

    def __init__(self, feature: Feature) -> None:
        super().__init__()
        self.input_shape = (2, reading.SIZE, reading.SIZE)
        self._points = len(feature.key_points)
        self.fine = nn.Sequential(
            convolution(2, 16, stride=2, kernel=4),
            convolution(16, 32, stride=2),
            Residual(32),
            convolution(32, 64, stride=2),
            Residual(64),
        )
        self.coarse = nn.Sequential(convolution(64, 96, stride=2), Residual(96), convolution(96, 64, kernel=1))
        self.decoder = convolution(64, 48)
        self.summary = nn.Sequential(convolution(64, 64, stride=2), nn.Flatten())
        self.cell_head = nn.Conv2d(48, 3 + 3 * self._points, 1)
        self.mix = nn.Sequential(nn.Linear(256 + 48 * self._points, 192, bias=False), nn.BatchNorm1d(192), nn.ReLU())
        self.head = nn.Linear(192, sum(reading.Output.sizes(feature)[3:]))
        self.surface_head = nn.Linear(192, 6)
        for last in (self.cell_head, self.head, self.surface_head):
            nn.init.zeros_(last.weight)
        self.cells: Tensor
        cells_3C = torch.tensor([*reading.CELL_CENTRES.T.tolist(), [1.0] * reading.CELLS**2])
        self.register_buffer("cells", cells_3C - torch.tensor([[0.5], [0.5], [0]]), persistent=False)

    def forward(self, planes_BCHW: Tensor) -> Tensor:
        fine_BCHW = self.fine(planes_BCHW)
        coarse_BCHW = self.coarse(fine_BCHW)
        decoded_BCHW = self.decoder(fine_BCHW + nn.functional.interpolate(coarse_BCHW, scale_factor=2.0))
        parts = self.cell_head(decoded_BCHW).flatten(2).split([2, 1, self._points, 2 * self._points], 1)
        surface_B2C, errors_B1C, votes_BKC, offsets_BKC = parts
        # Each cell votes for where each point is. The values are then read from what lies at the points, too.
        votes_BKC = votes_BKC.softmax(2)
        places_BK2C = offsets_BKC.reshape(-1, self._points, 2, reading.CELLS**2) * 0.1 + self.cells[:2] + 0.5
        points_BK2 = (places_BK2C * votes_BKC[:, :, None]).sum(3)
        at_points_BN = (votes_BKC @ decoded_BCHW.flatten(2).transpose(1, 2)).flatten(1)
        whole_BD = self.mix(torch.cat([self.summary(coarse_BCHW), at_points_BN], 1))
        surface_B2C = surface_B2C + 4 * self.surface_head(whole_BD).reshape(-1, 2, 3) @ self.cells
        return torch.cat([surface_B2C.flatten(1), errors_B1C[:, 0], points_BK2.flatten(1), self.head(whole_BD)], 1)
