"""From a preset's name and the user's keywords to checked settings, and on to the stages."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from helpers.arguments.checks import check_numbers, make_settings, parts_named
from helpers.countse.baseline import OwlSettings
from helpers.countse.settings import CountSESettings
from helpers.improved.default import default_stages
from helpers.improved.grid import GridSettings, grid_stages
from helpers.improved.settings import IMPROVEMENTS, ImprovedSettings, switched_off
from helpers.methods.parts import OF_COUNTSE, OF_LOOP, checked, part_that_reads, split_parts
from helpers.tokens.metrics import METRICS
from helpers.tokens.paper import paper_stages
from helpers.tokens.settings import SPACES, Settings
from helpers.tokens.stages import Stages

AnySettings = Settings | OwlSettings | CountSESettings
PRESETS: dict[str, type[Settings] | type[OwlSettings]] = {
    "default": ImprovedSettings,
    "paper": Settings,
    "grid": GridSettings,
    "owl": OwlSettings,
}
STAGES: dict[str, Any] = {"default": default_stages, "paper": paper_stages, "grid": grid_stages}
KEYWORDS = (*OF_LOOP, "terms", "loop", *OF_COUNTSE)  # those that take functions, beside metric


def choose_settings(
    preset: str = "default", checkpoint: str | os.PathLike[str] | None = None, **changes: Any
) -> AnySettings:
    """A preset's or a checkpoint's settings with these changes, all checked."""
    if preset not in tuple(PRESETS):
        raise ValueError(f"preset must be one of {tuple(PRESETS)}, not {preset!r}.")
    if checkpoint is not None:
        if preset != "default":
            raise ValueError("Give a preset or a checkpoint, not both.")
        return _checkpoint_settings(checkpoint, changes)
    if preset == "owl":
        return make_settings(OwlSettings, changes, "preset 'owl'")
    return loop_settings(preset, changes)


def loop_settings(preset: str, changes: dict[str, Any]) -> Settings:
    plain, parts = split_parts(changes, KEYWORDS)
    settings: Any = make_settings(PRESETS[preset], plain, f"preset {preset!r}", KEYWORDS)
    settings = replace(settings, parts=parts)
    check_numbers(settings)
    if settings.space not in SPACES:
        raise ValueError(f"space must be one of {SPACES}, not {settings.space!r}.")
    if callable(settings.metric):
        settings = replace(settings, metric=checked("metric", settings.metric))
    elif settings.metric not in tuple(METRICS):
        raise ValueError(
            f"metric must be a function or one of {tuple(METRICS)}, not {settings.metric!r}."
        )
    if preset == "default":
        settings = replace(settings, without=parts_named(settings.without, IMPROVEMENTS))
        settings = replace(settings, without=switched_off(settings))
    _refuse_idle_parts(settings)
    return settings


def _refuse_idle_parts(settings: Settings) -> None:
    """A function that has no effect, or nothing to work on, would look like a fair test of it."""
    parts = settings.parts
    off = settings.without if isinstance(settings, ImprovedSettings) else IMPROVEMENTS
    if "terms" in parts and "likeness" in off:
        raise ValueError(
            "terms make up the default's likeness, which another preset, metric or space replaces."
        )
    if "score" in parts and ("terms" in parts or callable(settings.metric)):
        raise ValueError("score replaces the metric and the terms, so give only one of the three.")
    overruled = parts.keys() & {"standards", "remember"}
    if overruled and "second look" not in off and "review" not in parts:
        raise ValueError(
            f"The second look would overrule your {min(overruled)}, since it judges everything "
            'again by standards of its own. Add without=["second look"].'
        )
    if "describe" not in parts and (reader := part_that_reads("features", parts)):
        raise ValueError(f"{reader} reads .features, which are empty. Make them with describe=.")
    if "dino" in off and "dino" not in parts and (reader := part_that_reads("dino", parts)):
        raise ValueError(f"{reader} reads .dino, which is empty, since this method is without it.")


def stages_for(settings: Settings, exemplar_areas: np.ndarray) -> Stages:
    """The preset's stages, with the user's own functions in their places."""
    own = {name: part for name, part in settings.parts.items() if name in OF_LOOP}
    return replace(STAGES[settings.preset](settings, exemplar_areas), **own)


def _checkpoint_settings(
    checkpoint: str | os.PathLike[str], changes: dict[str, Any]
) -> CountSESettings:
    if not isinstance(checkpoint, str | os.PathLike):
        raise ValueError(f"checkpoint must name a folder, not {checkpoint!r:.100}.")
    from helpers.hosts.checkpoint import load_checkpoint  # loads PyTorch

    plain, parts = split_parts(changes, OF_COUNTSE)
    trained = load_checkpoint(checkpoint).settings
    chosen = make_settings(CountSESettings, trained.stored() | plain, "a checkpoint", [*OF_COUNTSE])
    return replace(chosen, without=chosen.without + trained.without, parts=parts)
