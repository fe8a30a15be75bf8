"""Masks at the photo's own size. A thousand at 50 megapixels would take 50 GB, so they are lazy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from helpers.sam import masks
from helpers.sam.decoded import Candidates
from helpers.sam.scene import Scene


@dataclass(frozen=True, repr=False)
class Outline:
    """One of the objects of a scene, whose top left corner is at `offset` in the photo."""

    scene: Scene
    offset: tuple[int, int]
    objects: Candidates
    number: int

    def enlarged(self) -> tuple[np.ndarray, np.ndarray]:
        """The corner x0, y0 of a rectangle around the object, and the mask within it."""
        scale, size = self.scene.scale, self.scene.photo.size
        box = self.objects.box[self.number]
        start = np.floor((box[:2] - 1) / scale).clip(0, size).astype(int)
        end = np.ceil((box[2:] + 1) / scale).clip(0, size).astype(int)

        small = masks.unpack(self.objects.masks[self.number], self.scene.mask_shape[1])
        small = np.pad(small, (0, 1), "edge")  # the photo may end inside a mask pixel
        grey = Image.fromarray(small * np.uint8(255))
        source = (*start * scale, *end * scale)
        large = grey.resize((end - start).tolist(), Image.Resampling.BILINEAR, source)
        inside = np.asarray(large) > 127
        if small.any():  # on a photo smaller than the masks, a thin object could vanish
            x, y = (self.objects.centre[self.number] / scale).astype(int).clip(max=end - 1) - start
            inside[y, x] = True
        return start + self.offset, inside


@dataclass(frozen=True, repr=False)
class FullSizeMasks(Sequence[np.ndarray]):
    """Booleans (height, width) for each object, enlarged one at a time."""

    size: tuple[int, int]
    outlines: list[Outline]

    def __len__(self) -> int:
        return len(self.outlines)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return FullSizeMasks(self.size, self.outlines[index])
        (x0, y0), part = self.outlines[index].enlarged()
        mask = np.zeros(self.size[::-1], bool)
        mask[y0 : y0 + part.shape[0], x0 : x0 + part.shape[1]] = part
        return mask
