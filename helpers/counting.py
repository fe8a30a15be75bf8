"""`count`: the one call that runs a whole method, on the photo or on its tiles."""

import os
from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from helpers.arguments.checks import make_settings, tidy_text
from helpers.arguments.prompts import tidy_points, tidy_prompts
from helpers.countse.baseline import OwlSettings, thresholded
from helpers.countse.settings import CountSESettings
from helpers.files.photos import PhotoSource
from helpers.improved.by_name import boxes_for
from helpers.improved.grid import GridSettings
from helpers.improved.negatives import without_negatives
from helpers.improved.settings import ImprovedSettings
from helpers.improved.tiles import plan_tiles
from helpers.networks.progress import progress
from helpers.result import Detections, Result, Run
from helpers.sam.decoded import Candidates
from helpers.sam.scene import Scene
from helpers.tiles import Tile, count_once, whole
from helpers.tokens import loop
from helpers.tokens.exemplars import find_exemplars, find_masks, is_point
from helpers.tokens.settings import Settings

PRESETS: dict[str, Any] = {
    "default": ImprovedSettings,
    "paper": Settings,
    "grid": GridSettings,
    "owl": OwlSettings,
}
View = tuple[Tile, Scene, Candidates]  # a tile, its scene, and the exemplars that lie in it


def count(
    photo: PhotoSource | Scene,
    *,
    boxes: ArrayLike | None = None,
    points: ArrayLike | None = None,
    text: str | None = None,
    negatives: ArrayLike | None = None,
    elsewhere: Iterable[tuple[PhotoSource | Scene, ArrayLike]] = (),
    checkpoint: str | os.PathLike[str] | None = None,
    preset: str = "default",
    model: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Result:
    """Count the objects that are like the exemplars, or that `text` names.

    `boxes` are (x0, y0, x1, y1) and `points` are (x, y), in pixels of the upright photo. `negatives` are points on
    false finds. `elsewhere` holds pairs (photo, boxes) of exemplars in other photos. `checkpoint` is a trained CountSE,
    and `preset="paper"` is the token-counting paper's method. Settings, such as `temperature`, `threshold` and `seed`,
    are listed in docs/counting.md.
    """
    chosen = choose_settings(preset, checkpoint, **settings)
    if text is not None:
        tidy_text(text)
    if isinstance(photo, Scene) and model is not None:
        raise ValueError(
            "model cannot be given with a Scene, which has its own: use Scene(photo, model=...)."
        )
    scene = photo if isinstance(photo, Scene) else Scene(photo, model)
    others, wrong = (
        _other_photos(elsewhere, scene.model),
        tidy_points("negatives", negatives, scene.photo.size),
    )
    prompts = tidy_prompts(boxes, points, scene.photo.size, at_least=0 if others or text else 1)
    if not isinstance(chosen, Settings):
        if not text or len(prompts) or len(wrong) or others:
            raise ValueError(
                'A checkpoint and preset="owl" count by text alone, with no boxes, points or negatives.'
            )
        return _detect(scene, text, checkpoint, chosen)
    if text:
        prompts = np.concatenate([boxes_for(scene, text, chosen.presence, wrong), prompts])
    runs = _run_loops(scene, prompts, others, chosen, wrong) if len(prompts) or others else []
    return Result(scene, chosen, runs, text or "")


def choose_settings(
    preset: str = "default", checkpoint: str | os.PathLike[str] | None = None, **settings: Any
) -> Any:
    """A preset's or a checkpoint's settings with these changes, all checked."""
    if preset not in tuple(PRESETS):
        raise ValueError(f"preset must be one of {tuple(PRESETS)}, not {preset!r}.")
    if checkpoint is None:
        return make_settings(PRESETS[preset], settings, f"preset {preset!r}")
    if preset != "default":
        raise ValueError("Give a preset or a checkpoint, not both.")
    from helpers.hosts.checkpoint import load_checkpoint  # loads PyTorch

    trained = load_checkpoint(checkpoint).settings
    chosen = make_settings(CountSESettings, vars(trained) | settings, "a checkpoint")
    return replace(chosen, without=chosen.without + trained.without)


def _detect(
    scene: Scene, text: str, checkpoint: str | os.PathLike[str] | None, settings: Any
) -> Detections:
    if checkpoint is None:
        return Detections(scene, settings, text, *thresholded(scene, text, settings))
    from helpers.hosts.checkpoint import load_checkpoint
    from helpers.hosts.detect import detect

    host = copy(load_checkpoint(checkpoint))  # shares the weights
    host.settings = settings
    return Detections(scene, settings, text, *detect(host, scene, text))


def _run_loops(
    scene: Scene,
    prompts: np.ndarray,
    others: list[tuple[Scene, np.ndarray]],
    settings: Settings,
    negatives: np.ndarray,
) -> list[Run]:
    views = _views(scene, prompts, settings, sized_like=[(scene, prompts), *others])
    sources = views + [
        view for other in others for view in _views(*other, settings, [other], with_exemplars=True)
    ]
    sources = [view for view in sources if len(view[2])]
    runs = []
    with progress("Counting", len(views), "tile", delay=2 if len(views) > 1 else np.inf) as bar:
        for tile, part, exemplars in views:
            stages = settings.stages(part, exemplars, _references(sources, part), settings)
            runs.append(
                Run(
                    tile,
                    part,
                    exemplars,
                    *loop.run(stages, settings.iterations, settings.prompts, settings.seed),
                )
            )
            bar.update()
    if len(negatives):
        runs = without_negatives(runs, negatives, stages.references)
    if len(runs) > 1:
        kept = count_once(
            [run.tile for run in runs], [run.in_photo(run.objects.box) for run in runs]
        )
        runs = list(map(Run.keeping, runs, kept))
    return runs


def _other_photos(
    elsewhere: Iterable[tuple[PhotoSource | Scene, ArrayLike]], model: str
) -> list[tuple[Scene, np.ndarray]]:
    others = []
    for pair in elsewhere:
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise ValueError("elsewhere must be a list of pairs: [(photo, boxes), ...].")
        scene = pair[0] if isinstance(pair[0], Scene) else Scene(pair[0], model)
        if scene.model != model:
            raise ValueError(
                f"elsewhere holds a Scene of {scene.model}, whose vectors mean nothing to {model}."
            )
        others.append((scene, tidy_prompts(pair[1], None, scene.photo.size)))
    return others


def _views(
    scene: Scene,
    prompts: np.ndarray,
    settings: Settings,
    sized_like: list[tuple[Scene, np.ndarray]],
    with_exemplars: bool = False,
) -> list[View]:
    """Cut the photo into tiles if the exemplars are small, and give each exemplar to the tile that holds it."""
    tiles = whole(scene.photo.size)
    if settings.zooms:
        tiles = plan_tiles(
            scene.photo.size, np.concatenate([_extents(*source) for source in sized_like])
        )
    owner = np.argmax([tile.depth((prompts[:, :2] + prompts[:, 2:]) / 2) for tile in tiles], axis=0)
    views = []
    for number, tile in enumerate(tiles):
        if number in owner or not with_exemplars:
            part = scene.crop(tile.region)
            found = find_exemplars(
                part, prompts[owner == number] - np.tile(tile.region[:2], 2), settings.token
            )
            views.append((tile, part, settings.stages.describe(part, found)))
    return views


def _extents(scene: Scene, prompts: np.ndarray) -> np.ndarray:
    """The exemplars' widths and heights (n, 2) in the photo's pixels. If there are only clicks, SAM has to tell."""
    boxes = prompts[~is_point(prompts)]
    if len(boxes) or not len(
        prompts
    ):  # so a click that corrects a count keeps the tiles that are prepared
        return np.maximum(boxes[:, 2:] - boxes[:, :2], 1)
    boxes = find_masks(scene, prompts).box / np.tile(scene.scale, 2)
    extents = np.maximum(boxes[:, 2:] - boxes[:, :2], 1)
    return np.minimum(
        extents, 3 * np.median(extents)
    )  # a click on one of many tiny objects may give their cluster


def _references(sources: list[View], scene: Scene) -> Candidates:
    """All the exemplars, with the areas that they would have in this scene. Their masks mean nothing there."""
    groups = []
    for _, source, found in sources:
        blank = np.zeros((len(found), scene.mask_shape[0], found.masks.shape[-1]), np.uint8)
        groups.append(
            replace(found, area=found.area * (scene.scale / source.scale).prod(), masks=blank)
        )
    return Candidates.join(groups)
