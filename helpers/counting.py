"""`count`: the one call that runs a whole method. There are three counters behind it."""

import os
from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from helpers.arguments.checks import tidy_text
from helpers.arguments.prompts import tidy_points, tidy_prompts
from helpers.countse.baseline import OwlSettings, thresholded
from helpers.countse.settings import CountSESettings
from helpers.files.photos import PhotoSource
from helpers.improved.by_name import boxes_for, presence_of
from helpers.methods.parts import OF_COUNTSE
from helpers.methods.presets import choose_settings
from helpers.methods.thresholds import threshold_for
from helpers.methods.tiled import Marked, run_loops
from helpers.networks.owl import embed_text
from helpers.result import Detections, Result
from helpers.sam.scene import Scene
from helpers.tokens.settings import Settings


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

    `boxes` are (x0, y0, x1, y1) and `points` are (x, y), in pixels of the upright photo.
    `negatives` are points on false finds. `elsewhere` holds pairs (photo, boxes) of exemplars in
    other photos. `checkpoint` is a trained CountSE, and `preset="paper"` is the token-counting
    paper's method. docs/counting.md lists the settings, such as `temperature` and `threshold`,
    and docs/experiments.md the stages that take a function of your own, such as `metric`.
    """
    chosen = choose_settings(preset, checkpoint, **settings)
    if text is not None:
        tidy_text(text)
    if isinstance(photo, Scene) and model is not None:
        raise ValueError(
            "model cannot be given with a Scene, which has its own: use Scene(photo, model=...)."
        )
    scene = photo if isinstance(photo, Scene) else Scene(photo, model)
    others = _other_photos(elsewhere, scene.model)
    wrong = tidy_points("negatives", negatives, scene.photo.size)
    prompts = tidy_prompts(boxes, points, scene.photo.size, at_least=0 if others or text else 1)

    if isinstance(chosen, Settings):
        return count_with_sam(Marked(scene, prompts), text or "", others, wrong, chosen)
    if not text or len(prompts) or len(wrong) or others:
        raise ValueError(
            'A checkpoint and preset="owl" count by text alone, with no boxes, points or negatives.'
        )
    if isinstance(chosen, OwlSettings):
        return count_with_owl(scene, text, chosen)
    assert checkpoint is not None
    return count_with_checkpoint(scene, text, checkpoint, chosen)


def count_with_sam(
    photo: Marked, text: str, elsewhere: list[Marked], negatives: np.ndarray, settings: Settings
) -> Result:
    settings = replace(settings, threshold=threshold_for(settings))
    if text:
        named = _named_boxes(photo.scene, text, negatives, settings)
        photo = Marked(photo.scene, np.concatenate([named, photo.prompts]))
    elif unused := settings.parts.keys() & OF_COUNTSE:
        raise ValueError(f"{unused.pop()} chooses the exemplars for a name, so give text too.")
    has_exemplars = len(photo.prompts) or elsewhere
    runs = run_loops(photo, elsewhere, negatives, settings) if has_exemplars else []
    return Result(photo.scene, settings, runs, text)


def count_with_owl(scene: Scene, text: str, settings: OwlSettings) -> Detections:
    points, scores = thresholded(scene, text, settings)
    return Detections(scene, settings, text, points, scores)


def count_with_checkpoint(
    scene: Scene, text: str, checkpoint: str | os.PathLike[str], settings: CountSESettings
) -> Detections:
    from helpers.hosts.checkpoint import load_checkpoint  # these load PyTorch
    from helpers.hosts.detect import detect

    host = copy(load_checkpoint(checkpoint))  # shares the weights
    host.settings = settings
    points, scores, tiles = detect(host, scene, text)
    return Detections(scene, settings, text, points, scores, tiles)


def _named_boxes(scene: Scene, text: str, negatives: np.ndarray, settings: Settings) -> np.ndarray:
    """The exemplars (n, 4) for a name, less any on a false find. An absent name has none."""
    embed_text(text)  # refuses an overlong text before the photo is encoded
    if presence_of(scene.patches, text) < settings.presence:
        return np.zeros((0, 4))
    parts = {name: part for name, part in settings.parts.items() if name in OF_COUNTSE}
    known = {} if parts else scene.named_boxes  # the user's code may change between two counts
    if text not in known:
        known[text] = boxes_for(scene, text, CountSESettings(parts=parts))
    boxes = known[text]
    wrong = negatives[:, None]
    holds = ((wrong >= boxes[:, :2]) & (wrong <= boxes[:, 2:])).all(axis=2)  # (negatives, n)
    return boxes[~holds.any(axis=0)]


def _other_photos(
    elsewhere: Iterable[tuple[PhotoSource | Scene, ArrayLike]], model: str
) -> list[Marked]:
    others = []
    for pair in elsewhere:
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise ValueError("elsewhere must be a list of pairs: [(photo, boxes), ...].")
        photo, boxes = pair
        scene = photo if isinstance(photo, Scene) else Scene(photo, model)
        if scene.model != model:
            raise ValueError(
                f"elsewhere holds a Scene of {scene.model}, whose vectors mean nothing to {model}."
            )
        others.append(Marked(scene, tidy_prompts(boxes, None, scene.photo.size)))
    return others
