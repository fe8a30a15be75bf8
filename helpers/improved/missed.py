"""Is there a missed object under a click? SAM outlines gaps, holes and shadows just as readily."""

from dataclasses import replace

import numpy as np

from helpers.improved.finding import of_fitting_size
from helpers.improved.likeness import TERMS, dino_under_masks, mean_of_terms, with_prototype
from helpers.improved.run import Run
from helpers.improved.tiles import Tile, whole
from helpers.sam import masks
from helpers.sam.decoded import Candidates
from helpers.sam.scene import Scene
from helpers.tokens.exemplars import HEAP, find_masks

NEAR_CELLS = 9  # these are decoded already, so a click needs no network
# Both cut-offs were chosen on FSC-147 train.
LEAST_LIKENESS = 0.74  # the default's score, whose threshold for counting is 0.89
LEAST_QUALITY = 0.8  # SAM's own guess, for when the photo has no exemplar to compare with


class NoObject(Exception):
    """Its text says what is under the click instead."""


def point_on_missed(scene: Scene, runs: list[Run], click: np.ndarray) -> np.ndarray:
    """A point (2,) to give `count` for the object at `click` (2,), both in the photo's pixels."""
    run = next((run for run in runs if run.tile.owns(click[None])[0]), None)
    tile = run.tile if run else whole(scene.photo.size)[0]
    scene = scene.crop(tile.region)
    corner = tile.region[:2]
    place = scene.to_mask_pixels(click[None] - corner)

    near = masks_near(scene, tile, click)
    near = near[masks.contain(near.masks, place)[:, 0]]
    if not len(near):
        raise NoObject("SAM outlines no object there")
    if run and any(len(each.exemplars) for each in runs):
        best = most_alike(near, place, run, runs)
    else:
        best = surest(near, scene)
    return best.prompt[0, :2] / scene.scale + corner


def masks_near(scene: Scene, tile: Tile, click: np.ndarray) -> Candidates:
    """The exemplar that each of the nearest cells would give."""
    cells = scene.cell_centres / scene.scale + tile.region[:2]
    cells = cells[tile.owns(cells)]
    nearest = cells[np.argsort(np.linalg.norm(cells - click, axis=1))[:NEAR_CELLS]]
    return find_masks(scene, np.tile(nearest - tile.region[:2], 2))


def most_alike(near: Candidates, place: np.ndarray, run: Run, runs: list[Run]) -> Candidates:
    near = near[of_fitting_size(near, run.search.references)]
    if not len(near):
        raise NoObject("what is there is far larger or smaller than the exemplars, like a gap")
    counted = masks.area(near.masks & masks.union(run.objects.masks))
    near = near[counted < near.area / 2]
    if not len(near):
        raise NoObject("that is the edge of something that is counted already")

    likeness = likeness_to_exemplars(near, run.scene, runs)
    if likeness.max() < LEAST_LIKENESS:
        raise NoObject("that looks like a gap or the background, and not like the exemplars")
    rings = rings_around(place, run)
    if len(rings) and likeness_to_exemplars(rings, run.scene, runs).max() > likeness.max():
        raise NoObject("that is a hole in an object")
    return near[likeness.argmax(keepdims=True)]


def surest(near: Candidates, scene: Scene) -> Candidates:
    near = near[(near.quality >= LEAST_QUALITY) & (near.area <= HEAP * np.prod(scene.mask_shape))]
    if not len(near):
        raise NoObject("that looks like a gap or the background")
    return near[near.quality.argmax(keepdims=True)]


def likeness_to_exemplars(found: Candidates, scene: Scene, runs: list[Run]) -> np.ndarray:
    """The default's score (n,), whichever method counts, so that one cut-off serves them all."""
    in_photo = Candidates.join([with_dino(run.exemplars, run.scene) for run in runs])
    standards = with_prototype(in_photo)
    return mean_of_terms(with_dino(found, scene), standards, list(TERMS.values()))


def with_dino(found: Candidates, scene: Scene) -> Candidates:
    return replace(found, dino=dino_under_masks(scene, found)).without_masks()


def rings_around(place: np.ndarray, run: Run) -> Candidates:
    """The masks, counted or not, that have this place (1, 2) in a hole."""
    from scipy import ndimage  # slow to import

    seen = Candidates.join([run.exemplars, *(step.candidates for step in run.history)])
    in_box = ((seen.box[:, :2] <= place) & (place < seen.box[:, 2:])).all(axis=1)
    around = seen[in_box & ~masks.contain(seen.masks, place)[:, 0]]
    around = around[of_fitting_size(around, run.search.references)]
    x, y = place[0].astype(int)
    is_ring = [ndimage.binary_fill_holes(masks.unpack(mask))[y, x] for mask in around.masks]
    return around[np.array(is_ring, bool)]
