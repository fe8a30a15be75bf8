"""The default method: the paper's, with every improvement that is not named in `without`."""

from dataclasses import dataclass
from functools import cache
from typing import ClassVar

from helpers.arguments.checks import number, parts_named
from helpers.improved.candidates import BestMask, Clearing, Containment
from helpers.improved.likeness import Crowd, Dino, Likeness, Quality, SecondLook, Size
from helpers.improved.table import Table
from helpers.tokens.paper import PaperStages
from helpers.tokens.settings import Settings, calibrations

STAGES: dict[str, type[PaperStages]] = {
    "best mask": BestMask,
    "clearing": Clearing,
    "containment": Containment,
    "likeness": Likeness,
    "quality": Quality,
    "size": Size,
    "dino": Dino,
    "second look": SecondLook,
    "crowd": Crowd,
}
IMPROVEMENTS = (*STAGES, "tiles")
VERIFYING = tuple(name for name, stages in STAGES.items() if issubclass(stages, Likeness))


@dataclass(frozen=True)
class ImprovedSettings(Settings):
    preset: ClassVar[str] = "default"

    iterations: int = number(4096, 0, 4096)  # enough for every cell, so the count has no ceiling
    prompts: int = number(32, 1, 4096)
    patience: int = number(6, 1)
    metric: str = "cosine"
    space: str = "embedding"
    without: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        without = set(parts_named(self.without, IMPROVEMENTS))
        # Likeness is a cosine of embeddings, so any other metric or space means the paper's verification.
        if (self.metric, self.space) != ("cosine", "embedding"):
            without.add("likeness")
        switched_off = tuple(stages for name, stages in STAGES.items() if name in without)
        without |= {
            name for name, stages in STAGES.items() if issubclass(stages, switched_off)
        }  # these build on them
        object.__setattr__(self, "without", tuple(name for name in IMPROVEMENTS if name in without))
        super().__post_init__()

    @property
    def method(self) -> str:
        return self._name(self.without)

    @property
    def calibration(self) -> dict[str, float]:
        """Only verification sets the scale of the scores, so mixes that differ elsewhere may share a threshold."""
        verification = self._name(tuple(name for name in self.without if name in VERIFYING))
        return (
            calibrations().get(self.method)
            or calibrations().get(verification)
            or super().calibration
        )

    @property
    def zooms(self) -> bool:
        return "tiles" not in self.without

    @property
    def stages(self) -> type[PaperStages]:
        """Later improvements come first in the class, and reach the earlier ones through `super()`."""
        return _combined(self.without)

    def _name(self, without: tuple[str, ...]) -> str:
        without = tuple(
            name for name in without if name != "tiles"
        )  # zooming leaves the scores' scale alone
        start = super().method if "likeness" in without else self.preset
        return f"{start} without {', '.join(without)}" if without else start


@cache
def _combined(without: tuple[str, ...]) -> type[PaperStages]:
    improvements = [stages for name, stages in reversed(STAGES.items()) if name not in without]
    return type("ImprovedStages", (Table, *improvements, PaperStages), {})
