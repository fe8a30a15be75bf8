"""The paper's settings: those it states, and our choices where it is silent."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from helpers.arguments.checks import number

SPACES = ("token", "embedding")


@dataclass(frozen=True)
class Settings:
    """`number` takes a default, and then the least and the most that a user may choose."""

    preset: ClassVar[str] = "paper"

    temperature: float = number(0.066, 1e-6)
    iterations: int = number(16, 0, 4096)
    prompts: int = number(128, 1, 4096)  # in each iteration
    stop_iou: float = number(0.95, 0, 1)
    patience: int = number(5, 1)
    metric: str | Callable = "ts-ss"
    space: str = "token"
    threshold: float = number(None)  # `count` fills in the calibrated one
    token: int = number(0, 0, 4)  # 0 is the quality token, 1 to 4 the mask tokens
    mask: int = number(0, 0, 3)  # 0 is SAM's single mask, 1 to 3 its alternatives
    decay: float = number(0.5, 0, 1)
    nms: float = number(0.3, 0, 1)
    seed: int = number(0, 0)
    presence: float = number(0.28)  # by name: the least cosine between it and the best patches
    parts: Mapping[str, Any] = field(default_factory=dict)  # the user's own functions, by stage
