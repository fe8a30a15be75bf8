"""What `count` returns."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from helpers.drawing.canvas import Canvas
from helpers.drawing.sheets import as_jpeg, side_by_side
from helpers.drawing.style import ACCEPTED, EXEMPLAR
from helpers.files import export
from helpers.sam import masks
from helpers.sam.decoded import Candidates
from helpers.sam.scene import Scene
from helpers.tiles import Tile, whole
from helpers.tokens.exemplars import find_masks
from helpers.tokens.loop import Step


@dataclass(frozen=True, repr=False, eq=False)
class Run:
    """One run of the loop, on the whole photo or on a tile. Its candidates are in its own scene's mask pixels."""

    tile: Tile
    scene: Scene
    exemplars: Candidates
    objects: Candidates
    scores: np.ndarray
    history: list[Step]

    def in_photo(self, places: np.ndarray) -> np.ndarray:
        """Points (n, 2) or boxes (n, 4), from mask pixels to the whole photo's pixels."""
        return (places.reshape(-1, 2) / self.scene.scale + self.tile.region[:2]).reshape(
            places.shape
        )

    def keeping(self, keep: np.ndarray) -> "Run":
        return replace(self, objects=self.objects[keep], scores=self.scores[keep])


class Result:
    """The objects counted, exemplars included.

    There is one run, or one for each tile if the objects are small, or none if `text` isn't in the photo.
    """

    def __init__(self, scene: Scene, settings: Any, runs: list[Run], text: str = "") -> None:
        self.scene, self.settings, self.runs, self.text, self.tiles = (
            scene,
            settings,
            runs,
            text,
            len(runs),
        )

    @property
    def count(self) -> int:
        return len(self.scores)

    @property
    def scores(self) -> np.ndarray:
        """Each object's score (count,), on the scale of the threshold."""
        return np.concatenate([np.zeros(0, np.float32), *(run.scores for run in self.runs)])

    @property
    def points(self) -> np.ndarray:
        """Each object's centre (count, 2), as x, y in the photo's pixels."""
        return np.vstack(
            [np.zeros((0, 2)), *(run.in_photo(run.objects.centre) for run in self.runs)]
        )

    @cached_property
    def masks(self) -> "FullSizeMasks":
        """Each object's mask, as booleans (height, width) of the photo's size."""
        return FullSizeMasks(
            self.scene.photo.size,
            [(run, index) for run in self.runs for index in range(len(run.objects))],
        )

    @property
    def history(self) -> list[Step]:
        return [step for run in self.runs for step in run.history]

    @property
    def prompts_used(self) -> int:
        return sum(len(step.cells) for step in self.history)

    def prepare(self) -> None:
        """Prepare the photo's scene, or each tile's, so that other settings replay at once."""
        for run in self.runs:
            run.scene.prepare()

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write a picture (.png, .jpg), a table of the objects (.csv) or COCO labels with masks (.json)."""
        export.save(self, Path(path).expanduser(), overwrite)

    def picture(self, size: tuple[int, int] = (720, 540)) -> Image.Image:
        """The photo, fitted into this width and height, with a mask and a dot on each object."""
        canvas = self.mosaic(
            size,
            lambda part, run: part.masks(run.objects.masks, ACCEPTED).masks(
                run.exemplars.masks, EXEMPLAR
            ),
        )
        return canvas.dots(
            self.points * self.scene.scale, "white", 3 if self.count < 150 else 2
        ).image

    def captioned(self, size: tuple[int, int] = (720, 540)) -> Image.Image:
        words = " ".join(self.text.split())
        return side_by_side(
            {f"Count: {self.count}" + (f" ({words})" if words else ""): self.picture(size)}
        )

    def mosaic(self, size: tuple[int, int], draw: Callable[[Canvas, Run], Canvas]) -> Canvas:
        """Draw each run on its own scene, and join their cores into one picture."""
        if len(self.runs) == 1:
            return draw(Canvas(self.scene, size), self.runs[0])
        canvas = Canvas(self.scene, size)
        zoom = canvas.image.width / self.scene.photo.width
        for run in self.runs:
            region, core = (
                np.round(np.multiply(box, zoom)).astype(int)
                for box in (run.tile.region, run.tile.core)
            )
            part = draw(Canvas(run.scene, tuple(region[2:] - region[:2] + 1)), run).image
            canvas.image.paste(part.crop(tuple(core - np.tile(region[:2], 2))), tuple(core[:2]))
        return canvas

    def __repr__(self) -> str:
        return f"Result(count={self.count})"

    def _repr_jpeg_(self) -> bytes:
        return as_jpeg(self.captioned())


class Detections(Result):
    """The points that a detector found. SAM is asked to outline them only if the masks are wanted."""

    def __init__(
        self,
        scene: Scene,
        settings: Any,
        text: str,
        points: np.ndarray,
        scores: np.ndarray,
        tiles: int = 1,
    ) -> None:
        super().__init__(scene, settings, [], text)
        self._points, self._scores, self.tiles = points, scores, tiles

    @property
    def points(self) -> np.ndarray:
        return self._points

    @property
    def scores(self) -> np.ndarray:
        return self._scores

    @cached_property
    def masks(self) -> "FullSizeMasks":
        found, [tile] = (
            find_masks(self.scene, np.tile(self.points, 2)),
            whole(self.scene.photo.size),
        )
        return Result(
            self.scene, self.settings, [Run(tile, self.scene, found[:0], found, self.scores, [])]
        ).masks

    def picture(self, size: tuple[int, int] = (720, 540)) -> Image.Image:
        return (
            Canvas(self.scene, size)
            .dots(self.points * self.scene.scale, ACCEPTED, 6 if self.count < 150 else 3)
            .image
        )


class FullSizeMasks(Sequence[np.ndarray]):
    """Masks that are enlarged one at a time, on request: a thousand at 50 megapixels would take 50 GB."""

    def __init__(self, size: tuple[int, int], objects: list[tuple[Run, int]]) -> None:
        self.size, self.objects = size, objects

    def __len__(self) -> int:
        return len(self.objects)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return FullSizeMasks(self.size, self.objects[index])
        (x0, y0), part = self.part(index)
        mask = np.zeros(self.size[::-1], bool)
        mask[y0 : y0 + part.shape[0], x0 : x0 + part.shape[1]] = part
        return mask

    def part(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """The corner x0, y0 of a rectangle around one object, and the mask within it."""
        run, number = self.objects[index]
        scene, box = run.scene, run.objects.box[number].reshape(2, 2)
        small = np.pad(
            masks.unpack(run.objects.masks[number], scene.mask_shape[1]), (0, 1), "edge"
        ) * np.uint8(255)
        corners = np.array(
            [np.floor((box[0] - 1) / scene.scale), np.ceil((box[1] + 1) / scene.scale)]
        )
        corners = corners.clip(0, scene.photo.size).astype(int)
        size, source = tuple(corners[1] - corners[0]), tuple((corners * scene.scale).ravel())
        large = Image.fromarray(small).resize(size, Image.Resampling.BILINEAR, source)
        return corners[0] + run.tile.region[:2], np.asarray(large) > 127
