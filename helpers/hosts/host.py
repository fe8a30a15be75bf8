"""What a detector must offer, to be trained and to count as CountSE."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from torch import nn

from helpers.arguments.checks import check_numbers, number
from helpers.countse.settings import CountSESettings
from helpers.sam.scene import Scene
from helpers.samples import Example


@dataclass(frozen=True)
class Recipe:
    epochs: int = number(1, 1)
    batch: int = number(4, 1)  # photos in a step, over all the processes
    learning_rate: float = number(1e-4, 0)
    weight_decay: float = number(1e-4, 0)
    clip: float = number(0.1, 0)
    drop_every: int = number(10, 1)  # epochs between tenfold drops of the learning rate
    # The share of the classes that choose the best epoch. With none, the last is kept.
    held_out: float = number(0.0, 0, 0.5)
    seed: int = number(0, 0)

    def __post_init__(self) -> None:
        check_numbers(self)


class Host(nn.Module):
    """Called on what `read` or `training_pair` gives, it returns a `Prediction` for each layer.

    The last one counts.
    """

    name: ClassVar[str]
    recipe: ClassVar[Recipe]
    defaults: ClassVar[CountSESettings] = CountSESettings()
    unit: ClassVar[float] = 1  # of distance in the loss, as a fraction of the photo's side
    crowded: int  # a count that may have hit the host's ceiling
    tile: float  # then it is counted in tiles of this side, as a fraction of the photo's shorter
    overlap: float  # of the tiles, in the same unit

    def __init__(self, settings: CountSESettings) -> None:
        super().__init__()
        self.settings = settings

    @classmethod
    def untrained(cls, settings: CountSESettings, seed: int, weights: str | None = None) -> Self:
        raise NotImplementedError

    @classmethod
    def load(cls, source: Path, settings: CountSESettings) -> Self:
        raise NotImplementedError

    def save(self, folder: Path) -> None:
        raise NotImplementedError

    def read(self, scene: Scene, text: str) -> Any:
        """The input for counting."""
        raise NotImplementedError

    def training_pair(
        self, example: Example, names: Sequence[str], rng: np.random.Generator
    ) -> tuple[Any, np.ndarray]:
        """An input, and its points (n, 2) as fractions of its sides. `names` are all classes."""
        raise NotImplementedError

    def rate_of(self, parameter: str) -> float:
        """The factor on a named parameter's learning rate."""
        return 1
