"""The default method's settings, and which of its improvements need which."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from helpers.arguments.checks import number
from helpers.tokens.settings import Settings

FINDING = ("best mask", "clearing", "containment")
VERIFYING = ("likeness", "quality", "size", "dino", "second look", "crowd")
IMPROVEMENTS = (*FINDING, *VERIFYING, "tiles")


@dataclass(frozen=True)
class ImprovedSettings(Settings):
    preset: ClassVar[str] = "default"

    iterations: int = number(4096, 0, 4096)  # enough for every cell, so the count has no ceiling
    prompts: int = number(32, 1, 4096)
    patience: int = number(6, 1)
    metric: str | Callable = "cosine"
    space: str = "embedding"
    without: tuple[str, ...] = ()


def switched_off(settings: ImprovedSettings) -> tuple[str, ...]:
    """The improvements that `without` names, and those that can't work without them."""
    off = set(settings.without)
    # Likeness is a cosine of embeddings, so another metric or space means the paper's way.
    if "likeness" in off or settings.metric != "cosine" or settings.space != "embedding":
        off.update(VERIFYING)
    if "second look" in off:
        off.add("crowd")
    return tuple(name for name in IMPROVEMENTS if name in off)
