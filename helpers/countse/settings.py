"""CountSE's settings. The defaults are the paper's, or its code's where the paper is silent."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from helpers.arguments.checks import check_numbers, number, parts_named

SCALES = 4
SWITCHES = "exemplars", "quotas", "clustering", "averaging", "localisation", "cropping"


@dataclass(frozen=True)
class CountSESettings:
    top: int = number(15, 1, 200)  # M: candidates at each scale
    exemplars: int = number(18, SCALES, 800)  # N: how many of them are kept, over all the scales
    eigengap: float = number(0.1, 0, 2)  # the least gap that suggests a number of clusters
    focal_weight: float = number(5.0, 0)  # λ
    confidence: float = number(0.35, 0, 1)  # a query counts if its probability is higher
    without: tuple[str, ...] = ()
    parts: Mapping[str, Callable] = field(default_factory=dict, hash=False)  # select, cluster

    def __post_init__(self) -> None:
        check_numbers(self)
        # The class is frozen, so this is the one way to turn a name or a list into a tuple.
        object.__setattr__(self, "without", parts_named(self.without, SWITCHES))

    def stored(self) -> dict[str, Any]:
        """What a checkpoint keeps: all but the user's own functions."""
        return {name: value for name, value in vars(self).items() if name != "parts"}
