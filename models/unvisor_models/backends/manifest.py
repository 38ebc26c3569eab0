"""A model folder: `manifest.json`, and `NAME.safetensors` and `NAME.onnx` for each network.

It may also hold files of tables, which the manifest lists with their digests.
"""

import hashlib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, PrivateAttr, ValidationError

from unvisor_models.errors import InputError

SHIPPED_MODEL = Path(__file__).parent.parent / "weights" / "live"


class NetworkSpec(BaseModel):
    """The shapes of one sample, without the batch axis."""

    input_shape: tuple[int, ...]
    output_shape: tuple[int, ...]
    probes: list[list[float]] = []  # what it gave for the probe when it was written: see `probe.py`
    _stem: Path = PrivateAttr()

    def file(self, suffix: str) -> Path:
        return self._stem.with_suffix(suffix)


class Manifest(BaseModel):
    format: Literal[1, 2] = 1  # `live` models are of format 2 since they have readers
    kind: str  # the recipe that trained it
    version: str  # the kind and a digest of the weights
    networks: dict[str, NetworkSpec]
    tables: dict[str, str] = {}  # the SHA-256 of each file
    settings: dict[str, bool | int | float | str] = {}  # what its networks were built and trained with
    training: dict[str, float] = {}
    _tables_folder: Path = PrivateAttr()

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        """Brought up to this release's format, in memory only."""
        manifest = cls.as_written(folder)
        return manifest._with_readers() if (manifest.kind, manifest.format) == ("live", 1) else manifest

    @classmethod
    def as_written(cls, folder: Path) -> "Manifest":
        try:
            manifest = cls.model_validate_json((folder / "manifest.json").read_bytes())
        except OSError as error:
            raise InputError(f"{folder} is not a model folder: manifest.json: {error.strerror}") from error
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))
            raise InputError(f"This release cannot read {folder}/manifest.json: {where} {first['msg']}") from error
        for name, spec in manifest.networks.items():
            spec._stem = folder / name
        manifest._tables_folder = folder
        return manifest

    def table(self, name: str) -> bytes:
        file = self._tables_folder / name
        if not file.is_file() or hashlib.sha256(data := file.read_bytes()).hexdigest() != self.tables.get(name):
            raise InputError(f"{file} is missing or damaged. Copy the model folder again.")
        return data

    def _with_readers(self) -> "Manifest":
        """A `live` folder of format 1 keeps its own networks, and takes the shipped readers and tables.

        The readers do the work of its close-up network. Its aligners were called trackers.
        """
        today = Manifest.read(SHIPPED_MODEL)
        networks = {
            name: self.networks.get(name.replace("aligner", "tracker"), shipped)
            for name, shipped in today.networks.items()
        }
        self._tables_folder = SHIPPED_MODEL
        return self.model_copy(update={"networks": networks, "tables": today.tables})

    def write(self, folder: Path) -> None:
        (folder / "manifest.json").write_text(self.model_dump_json(indent=2) + "\n")
