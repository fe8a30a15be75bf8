"""One clean mask for each object, from which its box, its area and its dot all come."""

from copy import deepcopy

import numpy as np

from helpers.sam import masks
from helpers.sam.decoded import Candidates

# A piece smaller than this, beside a mask's largest, is a speck. A larger one may be the rest of
# an object that lies behind another.
SPECK = 1 / 4
DEEP = 2 / 3  # a dot that has to move goes at least this deep, beside the mask's deepest pixel
SIDE_BY_SIDE = np.array([[0, 1, 0], [1, 1, 1], [0, 1, 0]], bool)  # corners don't join two pixels
AROUND = np.argwhere(np.ones((3, 3))) - 1  # a pixel and its eight neighbours


def cleaned(found: Candidates, dots: np.ndarray | None = None) -> Candidates:
    """The same objects without specks, each with its `centre` on its own mask.

    `dots` (n, 2) are places that are known to lie on the objects. Their pieces always stay.
    """
    clean = deepcopy(found)
    for number in np.flatnonzero((found.area > 0) & ~_is_plain(found)):
        x0, y0, x1, y1 = found.box[number].tolist()
        rows = masks.unpack(found.masks[number, y0:y1])
        pixels = rows[:, x0:x1]  # a view: what is erased here is erased in the rows
        corner = np.array([x0, y0])
        if _erase_specks(pixels, None if dots is None else dots[number] - corner):
            places = np.argwhere(pixels)[:, ::-1] + corner  # (area, 2) as x, y
            clean.masks[number, y0:y1] = masks.pack(rows)
            clean.area[number] = len(places)
            clean.box[number] = *places.min(axis=0), *places.max(axis=0) + 1
            clean.centre[number] = places.mean(axis=0) + 0.5
        clean.centre[number] = corner + _onto(pixels, clean.centre[number] - corner)
    return clean


def _is_plain(found: Candidates) -> np.ndarray:
    """Which masks are surely one piece, around their centre. Most are, and this is far quicker.

    Such a mask has one run of pixels in each row of its box, and each run touches the next.
    """
    packed = found.masks
    left_neighbours = packed >> 1
    left_neighbours[..., 1:] |= packed[..., :-1] << 7
    runs = masks.area(packed & ~left_neighbours)
    words = packed.view(np.uint64)
    touching_rows = (words[:, 1:] & words[:, :-1]).any(axis=2).sum(axis=1)
    height = found.box[:, 3] - found.box[:, 1]

    around = found.centre.astype(int)[:, None] + AROUND  # (n, 9, 2)
    x, y = around.clip(0, (masks.SIDE - 1, packed.shape[1] - 1)).transpose(2, 0, 1)
    is_inside = packed[np.arange(len(found))[:, None], y, x // 8] >> (7 - x % 8) & 1
    return (runs == height) & (touching_rows == height - 1) & is_inside.all(axis=1)


def _erase_specks(pixels: np.ndarray, dot: np.ndarray | None) -> bool:
    """Works in place, and says whether there was more than one piece."""
    from scipy import ndimage  # slow to import

    pieces, number = ndimage.label(pixels, SIDE_BY_SIDE)  # 0 is the ground
    if number == 1:
        return False
    sizes = np.bincount(pieces.ravel())
    sizes[0] = 0
    stays = sizes >= SPECK * sizes.max()
    if dot is not None and (dot >= 0).all() and (dot < pixels.shape[::-1]).all():
        stays[pieces[int(dot[1]), int(dot[0])]] = True
    pixels &= stays[pieces]
    return True


def _onto(pixels: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """The centre, if it lies well on the mask. A ring's or a hook's moves to a place that does."""
    from scipy import ndimage

    x, y = int(centre[0]), int(centre[1])
    around = pixels[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2]
    if around.all():
        return centre
    depth = ndimage.distance_transform_edt(np.pad(pixels, 1))[1:-1, 1:-1]
    deep = np.argwhere(depth >= DEEP * depth.max())[:, ::-1] + 0.5
    return deep[np.linalg.norm(deep - centre, axis=1).argmin()]
