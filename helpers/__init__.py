"""Count objects with foundation models: the code behind the course's notebooks."""

from importlib import import_module
from typing import Any

from helpers import samples
from helpers.counting import count
from helpers.result import Result
from helpers.sam.scene import Scene

# These bring widgets, plots or pandas, so each is imported when it is first used.
_MODULES = {
    "datasets": "helpers.evaluation.datasets",
    "labs": "helpers.classroom.labs",
    "show": "helpers.classroom.show",
}
_FUNCTIONS = {
    "ablate": "helpers.evaluation.ablation",
    "calibrate": "helpers.evaluation.calibration",
    "check": "helpers.classroom.exercises",
    "mistake": "helpers.classroom.exercises",
}
__all__ = ["Result", "Scene", "count", "samples", *_MODULES, *_FUNCTIONS]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(_MODULES[name])
    if name in _FUNCTIONS:
        return getattr(import_module(_FUNCTIONS[name]), name)
    raise AttributeError(f"module 'helpers' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
