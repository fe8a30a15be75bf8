"""What `count` returns."""

import os
from collections.abc import Callable, Iterator
from functools import cached_property
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

from helpers.drawing.canvas import Canvas
from helpers.drawing.sheets import as_jpeg, side_by_side
from helpers.drawing.style import ACCEPTED, EXEMPLAR
from helpers.files import export
from helpers.files.writing import write_whole
from helpers.improved.run import Run
from helpers.methods.presets import AnySettings
from helpers.sam import masks
from helpers.sam.cleaning import cleaned
from helpers.sam.decoded import Candidates
from helpers.sam.full_size import FullSizeMasks, Outline
from helpers.sam.scene import Scene
from helpers.tokens.exemplars import sureness
from helpers.tokens.stages import Step

SHOWN, SAVED = (720, 540), (1600, 1600)  # the width and height that a picture is fitted into
CROWDED = 150  # objects, from which on their dots are smaller
PICTURES = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}
LABELS = {".csv": export.as_csv, ".json": export.as_coco}


class Result:
    """The objects counted, exemplars included.

    There is one run, or one for each tile if the objects are small, or none for an absent name.
    """

    def __init__(
        self, scene: Scene, settings: AnySettings, runs: list[Run], text: str = ""
    ) -> None:
        self.scene = scene
        self.settings = settings
        self.runs = runs
        self.text = text
        self.tiles = len(runs)

    @property
    def count(self) -> int:
        return len(self.scores)

    @property
    def scores(self) -> np.ndarray:
        """Each object's score (count,), on the scale of the threshold."""
        return np.concatenate([np.zeros(0, np.float32), *(run.scores for run in self.runs)])

    @property
    def points(self) -> np.ndarray:
        """A point on each object (count, 2), as x, y in the photo's pixels."""
        centres = [run.in_photo(run.objects.centre) for run in self.runs]
        return np.vstack([np.zeros((0, 2)), *centres])

    @cached_property
    def masks(self) -> FullSizeMasks:
        """Each object's mask, as booleans (height, width) of the photo's size."""
        outlines = [
            Outline(run.scene, run.tile.region[:2], run.objects, number)
            for run in self.runs
            for number in range(len(run.objects))
        ]
        return FullSizeMasks(self.scene.photo.size, outlines)

    @property
    def history(self) -> list[Step]:
        return [step for run in self.runs for step in run.history]

    @property
    def prompts_used(self) -> int:
        return sum(len(step.cells) for step in self.history)

    def prepare(self) -> None:
        """Find every cell's candidate, in each tile, so that other settings replay at once."""
        for run in self.runs:
            every_cell = np.arange(len(run.scene.prepare().cell_centres))
            run.search.candidates_at(every_cell)

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write a picture (.png, .jpg), a table (.csv) or COCO labels with masks (.json)."""
        path = Path(path).expanduser()
        write_whole({path: self.as_file(path.name)}, overwrite)

    def as_file(self, name: str) -> bytes:
        """What `save` writes to a file of this name."""
        suffix = Path(name).suffix.lower()
        if suffix in LABELS:
            kind = self.text or "object"
            return LABELS[suffix](self.scene.name, self.scene.photo.size, kind, self._counted())
        if suffix not in PICTURES:
            raise ValueError(f"Cannot save {name}: its name must end in .png, .jpg, .csv or .json.")
        file = BytesIO()
        self.captioned(SAVED).save(file, PICTURES[suffix], quality=92)
        return file.getvalue()

    def picture(self, size: tuple[int, int] = SHOWN) -> Image.Image:
        """The photo, fitted into this width and height, with a mask and a dot on each object."""
        canvas = Canvas(self.scene, size)
        for run in self.runs:
            with canvas.tile(run.scene, run.tile.region) as part:
                part.masks(run.objects.masks[~run.is_exemplar], ACCEPTED)
                part.masks(run.objects.masks[run.is_exemplar], EXEMPLAR)
        radius = 3 if self.count < CROWDED else 2
        return canvas.dots(self.scene.to_mask_pixels(self.points), "white", radius).image

    def captioned(self, size: tuple[int, int] = SHOWN) -> Image.Image:
        words = " ".join(self.text.split())
        title = f"Count: {self.count} ({words})" if words else f"Count: {self.count}"
        return side_by_side({title: self.picture(size)})

    def mosaic(self, size: tuple[int, int], draw: Callable[[Canvas, Run], object]) -> Canvas:
        """Draw each run on its own scene, and join their cores into one picture."""
        canvas = Canvas(self.scene, size)
        for run in self.runs:
            with canvas.tile(run.scene, run.tile.region, keep=run.tile.core) as part:
                draw(part, run)
        return canvas

    def _counted(self) -> Iterator[export.Counted]:
        for point, score, outline in zip(
            self.points, self.scores.tolist(), self.masks.outlines, strict=True
        ):
            yield export.Counted(point, score, *outline.enlarged())

    def __repr__(self) -> str:
        return f"Result(count={self.count})"

    def _repr_jpeg_(self) -> bytes:
        return as_jpeg(self.captioned())


class Detections(Result):
    """The points that a detector found. SAM outlines them only if the masks are wanted."""

    def __init__(
        self,
        scene: Scene,
        settings: AnySettings,
        text: str,
        points: np.ndarray,
        scores: np.ndarray,
        tiles: int = 1,
    ) -> None:
        super().__init__(scene, settings, [], text)
        self._points = points
        self._scores = scores
        self.tiles = tiles

    @property
    def points(self) -> np.ndarray:
        return self._points

    @property
    def scores(self) -> np.ndarray:
        return self._scores

    @cached_property
    def masks(self) -> FullSizeMasks:
        """For each point, the surest of SAM's masks that hold it."""
        dots = self.scene.to_mask_pixels(self.points)
        decoded = self.scene.decode(np.tile(dots, 2))
        merit = sureness(self.scene, decoded)  # (n, 4), from -1 to 1
        for number, dot in enumerate(dots):
            merit[number] += 2 * masks.contain(decoded.masks[number], dot[None])[:, 0]
        objects = cleaned(Candidates.pick(decoded, merit.argmax(axis=1)), dots)
        outlines = [Outline(self.scene, (0, 0), objects, number) for number in range(len(objects))]
        return FullSizeMasks(self.scene.photo.size, outlines)

    def picture(self, size: tuple[int, int] = SHOWN) -> Image.Image:
        radius = 6 if self.count < CROWDED else 3
        dots = self.scene.to_mask_pixels(self.points)
        return Canvas(self.scene, size).dots(dots, ACCEPTED, radius).image
