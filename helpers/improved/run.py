"""What one run of the loop found, on the whole photo or on one of its tiles."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from helpers.improved.tiles import Tile
from helpers.sam import masks
from helpers.sam.decoded import Candidates
from helpers.sam.scene import Scene
from helpers.tokens.nms import box_iou
from helpers.tokens.stages import Search, Step

SAME_AS_EXEMPLAR = 0.5  # the IoU of their boxes


@dataclass(frozen=True, repr=False, eq=False)
class Run:
    """Its exemplars and objects have clean masks, in its own scene's mask pixels."""

    tile: Tile
    search: Search
    exemplars: Candidates
    objects: Candidates
    scores: np.ndarray
    history: list[Step]

    @property
    def scene(self) -> Scene:
        return self.search.scene

    @cached_property
    def is_exemplar(self) -> np.ndarray:
        """Which of the objects the user pointed at."""
        overlaps = box_iou(self.objects.box[:, None].astype(int), self.exemplars.box.astype(int))
        return np.any(overlaps > SAME_AS_EXEMPLAR, axis=1)

    def in_photo(self, places: np.ndarray) -> np.ndarray:
        """Points (n, 2) or boxes (n, 4), from mask pixels to the whole photo's pixels."""
        points = places.reshape(-1, 2) / self.scene.scale + self.tile.region[:2]
        return points.reshape(places.shape)

    def under(self, points: np.ndarray) -> np.ndarray:
        """Which of the objects hold one of these points (n, 2), given in the photo's pixels."""
        start, end = self.tile.region[:2], self.tile.region[2:]
        in_tile = points[((points >= start) & (points <= end)).all(axis=1)]
        holds = masks.contain(self.objects.masks, self.scene.to_mask_pixels(in_tile - start))
        return np.any(holds, axis=1)

    def keeping(self, keep: np.ndarray) -> "Run":
        return replace(self, objects=self.objects[keep], scores=self.scores[keep])
