"""The paper's settings: those it states, and our choices where it is silent."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

from helpers.arguments.checks import check_numbers, number
from helpers.tokens.metrics import METRICS
from helpers.tokens.paper import PaperStages

THRESHOLDS_FILE = Path(__file__).parents[1] / "thresholds.json"
SPACES = ("token", "embedding")


@dataclass(frozen=True)
class Settings:
    preset: ClassVar[str] = "paper"

    temperature: float = number(0.066, 1e-6)
    iterations: int = number(16, 0, 4096)
    prompts: int = number(128, 1, 4096)  # in each iteration
    stop_iou: float = number(0.95, 0, 1)
    patience: int = number(5, 1)
    metric: str = "ts-ss"
    space: str = "token"
    threshold: float = number(
        None
    )  # by default, the one calibrated for this preset, metric and space
    token: int = number(0, 0, 4)  # 0 is the quality token, 1 to 4 the mask tokens
    mask: int = number(0, 0, 3)  # 0 is SAM's single mask, 1 to 3 its alternatives
    decay: float = number(0.5, 0, 1)
    nms: float = number(0.3, 0, 1)
    seed: int = number(0, 0)
    presence: float = number(0.28)  # when counting by name: below this, the name isn't in the photo

    def __post_init__(self) -> None:
        for name, options in [("metric", tuple(METRICS)), ("space", SPACES)]:
            if getattr(self, name) not in options:
                raise ValueError(f"{name} must be one of {options}, not {getattr(self, name)!r}.")
        check_numbers(self)
        if self.threshold is None:
            object.__setattr__(self, "threshold", self.calibration["threshold"])

    @property
    def stages(self) -> type[PaperStages]:
        return PaperStages

    @property
    def zooms(self) -> bool:
        """Whether small objects are counted in tiles."""
        return False

    @property
    def method(self) -> str:
        """All that decides the scale of the scores, and so the threshold."""
        return f"{self.preset}, {self.metric}, {f'token {self.token}' if self.space == 'token' else self.space}"

    @property
    def calibration(self) -> dict[str, float]:
        """The "threshold" chosen on FSC-147 train, and the "low" and "high" ends of a useful slider."""
        if self.method not in calibrations():
            raise ValueError(f"Give a threshold: none has been calibrated for {self.method}.")
        return calibrations()[self.method]


@cache
def calibrations() -> dict[str, Any]:
    return json.loads(THRESHOLDS_FILE.read_text())
