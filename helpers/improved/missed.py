"""Is there a missed object under a click? SAM outlines gaps, holes and shadows just as readily."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from helpers.improved.finding import of_fitting_size
from helpers.improved.likeness import TERMS, dino_under_masks, mean_of_terms, with_prototype
from helpers.improved.run import Run
from helpers.improved.tiles import Tile, whole
from helpers.sam import masks
from helpers.sam.cleaning import cleaned
from helpers.sam.decoded import Candidates
from helpers.sam.scene import Scene
from helpers.tokens.exemplars import HEAP, find_masks

NEAR_CELLS = 9  # these are decoded already, so a click needs no network
# These were chosen on FSC-147 train, each to turn away few of the objects that a count misses.
LEAST_QUALITY = 0.7  # SAM's own guess at how good the mask is
LEAST_LIKENESS = 0.74  # the default's score, which counts an object from about 0.89
LEAST_SOLIDITY = 0.6  # over the least solid exemplar's


class NoObject(Exception):
    """Its text says what is under the click instead."""


def point_on_missed(
    scene: Scene, runs: list[Run], click: np.ndarray, insist: bool = False
) -> np.ndarray:
    """A point (2,) to give `count` for the object at `click` (2,), both in the photo's pixels.

    With `insist`, anything that SAM outlines there will do.
    """
    run = next((run for run in runs if run.tile.owns(click[None])[0]), None)
    tile = run.tile if run else whole(scene.photo.size)[0]
    scene = scene.crop(tile.region)
    corner = tile.region[:2]
    place = scene.to_mask_pixels(click[None] - corner)

    near = masks_near(scene, tile, click)
    near = only(near, masks.contain(near.masks, place)[:, 0], "SAM outlines nothing there")
    if not insist:
        near = only(near, near.quality >= LEAST_QUALITY, "SAM sees no clear object there")
    if run and any(len(each.exemplars) for each in runs):
        near = near if insist else like_an_object(near, place, run, runs)
        merit = likeness_to_exemplars(near, scene, runs)
    else:  # there is nothing to compare with
        near = only(near, near.area <= HEAP * np.prod(scene.mask_shape), "that is the background")
        merit = near.quality
    return near.prompt[merit.argmax(), :2] / scene.scale + corner


def masks_near(scene: Scene, tile: Tile, click: np.ndarray) -> Candidates:
    """The exemplar that each of the nearest cells would give."""
    cells = scene.cell_centres / scene.scale + tile.region[:2]
    cells = cells[tile.owns(cells)]
    nearest = cells[np.argsort(np.linalg.norm(cells - click, axis=1))[:NEAR_CELLS]]
    return cleaned(find_masks(scene, np.tile(nearest - tile.region[:2], 2)))


def like_an_object(near: Candidates, place: np.ndarray, run: Run, runs: list[Run]) -> Candidates:
    fits = of_fitting_size(near, run.search.references)
    near = only(near, fits, "that is a gap, the background, or far from the exemplars' size")

    counted = masks.area(near.masks & masks.union(run.objects.masks))
    near = only(near, counted < near.area / 2, "that is the edge of what is counted already")

    least_solid = solidities(mask for each in runs for mask in each.exemplars.masks).min()
    is_solid = solidities(near.masks) >= LEAST_SOLIDITY * least_solid
    near = only(near, is_solid, "that has the shape of a gap")

    likeness = likeness_to_exemplars(near, run.scene, runs)
    rings = likeness_to_exemplars(rings_around(place, run), run.scene, runs)
    if (rings > likeness.max()).any():
        raise NoObject("that is a hole in an object")
    return only(near, likeness >= LEAST_LIKENESS, "that looks like a gap or the background")


def only(near: Candidates, keep: np.ndarray, otherwise: str) -> Candidates:
    if not keep.any():
        raise NoObject(otherwise)
    return near[keep]


def likeness_to_exemplars(found: Candidates, scene: Scene, runs: list[Run]) -> np.ndarray:
    """The default's score (n,), whichever method counts, so that one cut-off serves them all."""
    in_photo = Candidates.join([with_dino(run.exemplars, run.scene) for run in runs])
    standards = with_prototype(in_photo)
    return mean_of_terms(with_dino(found, scene), standards, list(TERMS.values()))


def with_dino(found: Candidates, scene: Scene) -> Candidates:
    return replace(found, dino=dino_under_masks(scene, found)).without_masks()


def solidities(packed: Iterable[np.ndarray]) -> np.ndarray:
    """How much of its convex hull each mask fills. Gaps are hollow on every side."""
    from scipy.spatial import ConvexHull  # slow to import

    shares = []
    for mask in packed:
        pixels = np.argwhere(masks.unpack(mask))
        corners = np.vstack([pixels + corner for corner in [(0, 0), (0, 1), (1, 0), (1, 1)]])
        shares.append(len(pixels) / ConvexHull(corners).volume)  # in a plane, that is its area
    return np.array(shares)


def rings_around(place: np.ndarray, run: Run) -> Candidates:
    """The masks, counted or not, that have this place (1, 2) in a hole."""
    from scipy import ndimage

    seen = Candidates.join([run.exemplars, *(step.candidates for step in run.history)])
    in_box = ((seen.box[:, :2] <= place) & (place < seen.box[:, 2:])).all(axis=1)
    around = seen[in_box & ~masks.contain(seen.masks, place)[:, 0]]
    around = around[of_fitting_size(around, run.search.references)]
    x, y = place[0].astype(int)
    is_ring = [ndimage.binary_fill_holes(masks.unpack(mask))[y, x] for mask in around.masks]
    return around[np.array(is_ring, bool)]
