"""The thresholds that `python -m helpers calibrate` chose on FSC-147 train, by method."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from helpers.improved.settings import VERIFYING, ImprovedSettings, switched_off
from helpers.methods.parts import name_of_function
from helpers.tokens.settings import Settings

THRESHOLDS_FILE = Path(__file__).parents[1] / "thresholds.json"
SCORING_PARTS = "score", "terms", "dino"  # these give the scores a scale of their own


def threshold_for(settings: Settings) -> float:
    """The threshold that the settings give, or else their method's calibrated one."""
    if settings.threshold is not None:
        return settings.threshold
    calibration = calibration_for(settings)
    if calibration is None:
        raise ValueError(
            f"Give a threshold: none has been calibrated for {method_name(settings)}. "
            "helpers.calibrate(photos, ...) finds one, from the same keywords."
        )
    return calibration["threshold"]


def calibration_for(settings: Settings) -> dict[str, float] | None:
    """The "threshold", and the "low" and "high" ends of a useful slider, if they are known."""
    if callable(settings.metric):  # whatever it is called
        return None
    # Only verification sets the scale of the scores, so mixes that differ elsewhere can share.
    names = method_name(settings), method_name(settings, only=VERIFYING)
    return next((_calibrations()[name] for name in names if name in _calibrations()), None)


def method_name(settings: Settings, only: Sequence[str] | None = None) -> str:
    """All that decides a threshold. With `only`, other improvements are taken to be on."""
    is_default = isinstance(settings, ImprovedSettings)
    off = switched_off(settings) if isinstance(settings, ImprovedSettings) else ()
    off = tuple(name for name in off if name != "tiles" and (only is None or name in only))
    words = ["default" if is_default else "paper"]
    if not is_default or "likeness" in off:
        words.append(name_of_function(settings.metric))
        words.append(f"token {settings.token}" if settings.space == "token" else settings.space)
    words += [f"your {part}" for part in SCORING_PARTS if part in settings.parts]
    name = ", ".join(words)
    return f"{name} without {', '.join(off)}" if off else name


@cache
def _calibrations() -> dict[str, dict[str, float]]:
    return json.loads(THRESHOLDS_FILE.read_bytes())
