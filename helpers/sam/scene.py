"""A scene: one photo, seen by one SAM, which is never asked the same thing twice."""

import os
from collections.abc import Callable, Hashable
from functools import cached_property, lru_cache
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Self

import numpy as np
from PIL import Image, ImageOps

from helpers.files.photos import PhotoSource, fit, load_photo, name_of
from helpers.networks import cache
from helpers.networks.dino import dino_features
from helpers.networks.owl import Pyramid, pyramid_of
from helpers.networks.progress import progress
from helpers.sam import masks
from helpers.sam.decoded import Candidates, record_type
from helpers.sam.models import resolve_model
from helpers.sam.table import CandidateTable

if TYPE_CHECKING:
    from helpers.sam.network import PromptDecoder

EMBEDDING_TYPE = np.dtype(("<f2", (64, 64, 256)))
PROMPTS_PER_FILE = 512  # the most that an interruption can lose
# Jupyter runs a widget's callbacks beside the cells, and they would share buffers.
_DECODING = Lock()


class Scene:
    """A photo, with its embedding and every prompt decoded so far, in memory and in the disk cache.

    `model` is "base" (the default), "large", "huge" or the path of an official .pth checkpoint.
    Cells are numbered row by row over `grid`: the part of SAM's 64×64 grid that lies on the photo.
    """

    def __init__(self, photo: PhotoSource, model: str | os.PathLike[str] | None = None) -> None:
        self.model, self._model_identity = resolve_model(model)
        self.photo, self.name = load_photo(photo), Path(name_of(photo)).name
        self.pixels = np.asarray(fit(self.photo, 1024))  # what SAM sees
        height, width = self.pixels.shape[:2]
        if min(height, width) < 16:
            raise ValueError(
                f"photo is {self.photo.width}×{self.photo.height}: "
                "at most 64 times as long as wide works."
            )
        self.mask_shape = (height + 2) // 4, (width + 2) // 4
        self.grid = (self.mask_shape[0] + 1) // masks.CELL, (self.mask_shape[1] + 1) // masks.CELL
        # Mask pixels per photo pixel, in x and y.
        self.scale = np.array([width, height]) / 4 / self.photo.size
        self.key = cache.digest(
            f"{cache.FORMAT} {self._model_identity} {self.pixels.shape}".encode(), self.pixels.data
        )
        self._crops: dict[tuple[int, int, int, int], Scene] = {}
        self._previews: dict[tuple[int, int], Image.Image] = {}
        self._table: CandidateTable | None = None
        self.named_boxes: dict[str, np.ndarray] = {}  # the exemplars chosen for each word so far
        rows, columns = np.indices(self.grid).reshape(2, -1)
        self.cell_centres = (np.stack([columns, rows], axis=1, dtype=np.float32) + 0.5) * masks.CELL

    @cached_property
    def embedding(self) -> np.ndarray:
        """The image embedding of each cell: (rows, columns, 256)."""
        return self.padded_embedding[: self.grid[0], : self.grid[1]].astype(np.float32)

    @cached_property
    def padded_embedding(self) -> np.ndarray:
        """The embedding (64, 64, 256) of the square that SAM pads the photo to."""
        return cache.remember(self.key, "embedding", EMBEDDING_TYPE, self._embed)[0]

    @cached_property
    def dino(self) -> np.ndarray:
        """DINOv2's vector for each cell: (cells, 384)."""
        return dino_features(self.key, self.pixels, self.grid)

    @cached_property
    def patches(self) -> Pyramid:
        """OWL-ViT's view of the photo, for counting by name."""
        return pyramid_of(self.key, self.photo, self.pixels.shape[1] / self.pixels.shape[0])

    def decode_cells(self, cells: np.ndarray) -> np.recarray:
        """What the decoder says about the centre of each numbered cell: see `record_type`."""
        return self.decode(np.tile(self.cell_centres[cells], 2))

    def decode(self, prompts: np.ndarray) -> np.recarray:
        """The same for any prompts (n, 4) in mask pixels: boxes, or points given as x, y, x, y."""
        keys = self._decode_missing(prompts)
        joined = bytearray().join([self._records[key] for key in keys])
        return np.frombuffer(joined, self._record_type).view(np.recarray)

    def prepare(self) -> Self:
        """Decode every cell, so that no later setting or seed needs the decoder."""
        self._decode_missing(np.tile(self.cell_centres, 2))
        return self

    def candidates(
        self, cells: np.ndarray, recipe: Hashable, find: Callable[[np.ndarray], Candidates]
    ) -> Candidates:
        """`find(cells)`, remembered for as long as the `recipe` stays the same."""
        table = self._table
        if table is None or table.recipe != recipe:
            table = self._table = CandidateTable(len(self.cell_centres), recipe)
        return table.rows(cells, find)

    def to_mask_pixels(self, places: np.ndarray) -> np.ndarray:
        """Points (n, 2) or boxes (n, 4), from the photo's pixels."""
        return (places.reshape(-1, 2) * self.scale).reshape(places.shape)

    def cells_under(self, candidates: Candidates) -> np.ndarray:
        """Which cells (rows, columns) have their centre in any of these masks."""
        return masks.cells_inside(masks.union(candidates.masks), self.grid)

    def cells_numbered(self, cells: np.ndarray) -> np.ndarray:
        """Which cells (rows, columns) have these numbers."""
        chosen = np.zeros(self.grid, bool)
        chosen.flat[cells] = True
        return chosen

    def mean_under(self, candidates: Candidates, values: np.ndarray) -> np.ndarray:
        """Values (rows, columns, k) or (cells, k), averaged under each mask: (n, k)."""
        cells = len(self.cell_centres)
        coverage = masks.coverage(candidates.masks, self.grid).reshape(len(candidates), cells)
        covered = coverage.any(axis=0)
        # In float64, a mask's mean doesn't depend on which others are computed with it.
        weights = coverage[:, covered].astype(float)
        sums = weights @ np.reshape(values, (cells, -1))[covered].astype(float)
        return (sums / weights.sum(axis=1, keepdims=True).clip(1)).astype(np.float32)

    def crop(self, region: tuple[int, int, int, int]) -> "Scene":
        """The scene of a part x0, y0, x1, y1 of the photo, which SAM sees enlarged."""
        if region == (0, 0, *self.photo.size):
            return self
        if region not in self._crops:
            self._crops[region] = Scene(self.photo.crop(region), self.model)
        return self._crops[region]

    def preview(self, size: tuple[int, int]) -> Image.Image:
        """A copy of the photo, fitted into this width and height."""
        if size not in self._previews:
            photo = Image.fromarray(self.pixels)
            self._previews[size] = ImageOps.contain(photo, size, Image.Resampling.BILINEAR)
        return self._previews[size].copy()

    def __repr__(self) -> str:
        (width, height), (rows, columns) = self.photo.size, self.grid
        return f"Scene({width}×{height} pixels, {columns}×{rows} cells)"

    def _embed(self) -> np.ndarray:
        from helpers.sam import network  # PyTorch loads only when the cache lacks something

        return network.embed_photo(network.load(self.model, self._model_identity)[0], self.pixels)

    def _decode_missing(self, prompts: np.ndarray) -> list[bytes]:
        keys = _keys(prompts)
        missing = [key for key in dict.fromkeys(keys) if key not in self._records]
        if missing:
            decoder = _decoder_for(self)
            with _DECODING, progress("Decoding", len(missing), "prompt", delay=2) as bar:
                for start in range(0, len(missing), PROMPTS_PER_FILE):
                    group = np.frombuffer(
                        b"".join(missing[start : start + PROMPTS_PER_FILE]), ("<f4", 4)
                    )
                    records = decoder(group, bar.update)
                    cache.write(self.key, self._records_name, records)
                    self._records.update(_by_prompt(records))
        return keys

    @cached_property
    def _records(self) -> dict[bytes, memoryview]:
        stored = cache.read(self.key, self._records_name, self._record_type)
        return {
            key: record
            for records in reversed(list(stored))
            for key, record in _by_prompt(records).items()
        }

    @cached_property
    def _records_name(self) -> str:
        # Devices differ in their last bits, so records belong to the very embedding they came from.
        return f"decoded-{cache.digest(self.padded_embedding.tobytes())}"

    @cached_property
    def _record_type(self) -> np.dtype:
        return record_type(self.mask_shape[0])


@lru_cache(maxsize=1)  # a decoder's buffers are large, and a photo may have dozens of tiles
def _decoder_for(scene: Scene) -> "PromptDecoder":
    from helpers.sam import network

    sam, dtype = network.load(scene.model, scene._model_identity)
    return network.PromptDecoder(sam, dtype, scene.padded_embedding, scene.grid, scene.mask_shape)


def _keys(prompts: np.ndarray) -> list[bytes]:
    return np.ascontiguousarray(prompts, "<f4").view("V16").ravel().tolist()


def _by_prompt(records: np.ndarray) -> dict[bytes, memoryview]:
    rows = records.view(np.uint8).reshape(len(records), -1)
    return {key: row.data for key, row in zip(_keys(records["prompt"]), rows, strict=True)}
