"""Run the loop on the photo, or on each of its tiles, with exemplars from all of them."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from helpers.improved.corrections import without_negatives
from helpers.improved.run import Run
from helpers.improved.settings import ImprovedSettings
from helpers.improved.tiles import Tile, centres, count_once, plan_tiles, whole
from helpers.methods.presets import stages_for
from helpers.networks.progress import progress
from helpers.sam.cleaning import cleaned
from helpers.sam.decoded import Candidates
from helpers.sam.scene import Scene
from helpers.tokens import loop
from helpers.tokens.candidates import described, find_candidates
from helpers.tokens.exemplars import find_exemplars, find_masks, is_point
from helpers.tokens.settings import Settings
from helpers.tokens.stages import Search, Stages

CLUSTER = 3  # a click's mask that is this many times the median is a cluster of tiny objects


@dataclass(frozen=True)
class Marked:
    """A photo, and prompts (n, 4) for the exemplars in it."""

    scene: Scene
    prompts: np.ndarray


@dataclass(frozen=True)
class View:
    """A tile, its scene, and the exemplars that lie in it."""

    tile: Tile
    scene: Scene
    exemplars: Candidates


def run_loops(
    photo: Marked, elsewhere: list[Marked], negatives: np.ndarray, settings: Settings
) -> list[Run]:
    views = _views(photo, _tiles(photo, [photo, *elsewhere], settings), settings)
    others = []
    for other in elsewhere:
        others += _views(other, _tiles(other, [other], settings), settings, skip_empty=True)

    in_photo_pixels = [view.exemplars.area / view.scene.scale.prod() for view in views + others]
    stages = stages_for(settings, np.concatenate(in_photo_pixels))
    views = [_described(view, stages) for view in views]
    sources = [view for view in views if len(view.exemplars)]
    sources += [_described(view, stages) for view in others]

    runs = []
    delay = 2 if len(views) > 1 else np.inf
    with progress("Counting", len(views), "tile", delay) as bar:
        for view in views:
            runs.append(_run(view, sources, stages, settings))
            bar.update()

    if len(negatives):
        runs = without_negatives(runs, negatives)
    if len(runs) == 1:
        return runs
    boxes = [run.in_photo(run.objects.box) for run in runs]
    kept = count_once([run.tile for run in runs], boxes)
    return [run.keeping(keep) for run, keep in zip(runs, kept, strict=True)]


def _described(view: View, stages: Stages) -> View:
    return replace(view, exemplars=described(view.exemplars, view.scene, stages))


def _run(view: View, sources: list[View], stages: Stages, settings: Settings) -> Run:
    scene, exemplars = view.scene, view.exemplars
    references = Candidates.join([_as_seen_in(scene, source) for source in sources])
    find = partial(
        find_candidates, scene=scene, stages=stages, references=references, token=settings.token
    )
    candidates_at = partial(scene.candidates, recipe=_recipe(settings, references), find=find)
    search = Search(stages, settings, scene, exemplars, references, candidates_at)
    outcome = settings.parts.get("loop", loop.run)(search)
    objects = cleaned(outcome.objects)
    return Run(view.tile, search, cleaned(exemplars), objects, outcome.scores, outcome.history)


def _recipe(settings: Settings, references: Candidates) -> Hashable:
    """All that a cell's candidate depends on."""
    if settings.parts.keys() & {"propose", "dino", "describe"}:
        return object()  # equal to nothing else: the user's code may change between two counts
    without = getattr(settings, "without", None)
    exemplars = references.pooled.tobytes(), references.area.tobytes()
    return without, settings.mask, settings.token, exemplars


def _as_seen_in(scene: Scene, source: View) -> Candidates:
    """A view's exemplars at the sizes that they would have in this scene."""
    exemplars = source.exemplars.without_masks()
    zoom = scene.scale / source.scene.scale  # in x and y
    box = exemplars.box * np.tile(zoom, 2)
    return replace(exemplars, area=exemplars.area * zoom.prod(), box=box)


def _tiles(photo: Marked, sized_like: list[Marked], settings: Settings) -> list[Tile]:
    size = photo.scene.photo.size
    if not isinstance(settings, ImprovedSettings) or "tiles" in settings.without:
        return whole(size)
    return plan_tiles(size, np.concatenate([_extents(marked) for marked in sized_like]))


def _extents(photo: Marked) -> np.ndarray:
    """The exemplars' widths and heights (n, 2) in the photo's pixels."""
    clicks = is_point(photo.prompts)
    # Boxes decide where there are any, so a click that corrects a count keeps the prepared tiles.
    if not clicks.all() or not len(clicks):
        boxes = photo.prompts[~clicks]
        return np.maximum(boxes[:, 2:] - boxes[:, :2], 1)
    boxes = find_masks(photo.scene, photo.prompts).box / np.tile(photo.scene.scale, 2)
    extents = np.maximum(boxes[:, 2:] - boxes[:, :2], 1)
    return np.minimum(extents, CLUSTER * np.median(extents))


def _views(
    photo: Marked, tiles: list[Tile], settings: Settings, skip_empty: bool = False
) -> list[View]:
    """Gives each exemplar to the tile in which it lies deepest."""
    owner = np.argmax([tile.depth(centres(photo.prompts)) for tile in tiles], axis=0)
    views = []
    for number, tile in enumerate(tiles):
        prompts = photo.prompts[owner == number] - np.tile(tile.region[:2], 2)
        if len(prompts) or not skip_empty:
            scene = photo.scene.crop(tile.region)
            views.append(View(tile, scene, find_exemplars(scene, prompts, settings.token)))
    return views
