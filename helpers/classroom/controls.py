"""The sliders and menus of the labs."""

from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets as widgets
import numpy as np

from helpers.methods.thresholds import calibration_for, threshold_for
from helpers.samples import Example
from helpers.tokens.metrics import as_metric
from helpers.tokens.settings import Settings

TOKENS = {"0 (quality)": 0, "1 (single mask)": 1, "2 (mask)": 2, "3 (mask)": 3, "4 (mask)": 4}


def slider(
    label: str, value: float, low: float, high: float, step: float | None = None
) -> widgets.ValueWidget:
    """A slider over whole numbers if `value` is one."""
    if isinstance(value, int):
        return widgets.IntSlider(value, min=low, max=high, step=step or 1, **_look(label))
    return widgets.FloatSlider(
        value, min=low, max=high, step=step or (high - low) / 100, **_look(label)
    )


def menu(label: str, options: Any, **arguments: Any) -> widgets.Dropdown:
    return widgets.Dropdown(options=options, **arguments, **_look(label, width=190))


def photo_menu(examples: Sequence[Example]) -> widgets.Dropdown:
    return menu("photo", [(example.name, number) for number, example in enumerate(examples)])


def steps(label: str, values: Sequence[float]) -> widgets.SelectionSlider:
    return widgets.SelectionSlider(
        options=[(f"{value:g}", value) for value in values], index=len(values) // 2, **_look(label)
    )


def word_box(words: Sequence[str]) -> widgets.Text:
    """Takes a word when Enter is pressed. It starts with the first of these, and `positions` tries them all."""
    box = widgets.Text(words[0], continuous_update=False, **_look("word ⏎"))
    box.words = list(words)
    return box


def switch(label: str) -> widgets.Checkbox:
    return widgets.Checkbox(True, indent=False, **_look(label, width=120))


def temperature_slider(value: float) -> widgets.SelectionSlider:
    return widgets.SelectionSlider(
        options=_steps(0.005, value, 1, np.geomspace), index=30, **_look("temperature")
    )


class ThresholdSlider(widgets.SelectionSlider):
    """Says which way is stricter, and takes a new range whenever a control that it follows moves.

    `ends` returns whether the score is a distance, and its low, usual and high thresholds.
    """

    resetting = False

    def __init__(
        self, ends: Callable[[], tuple[bool, float, float, float]], *follows: widgets.ValueWidget
    ) -> None:
        super().__init__(options=[0], **_look("threshold", width=380))
        self.ends = ends
        for leader in follows:
            leader.observe(self.reset, "value")
        self.reset()

    def reset(self, change: Any = None) -> None:
        is_distance, low, usual, high = self.ends()
        self.description = "threshold (← stricter)" if is_distance else "threshold (stricter →)"
        self.resetting = True
        self.options = _steps(
            low, usual, high, np.geomspace if is_distance and min(low, usual) > 0 else np.linspace
        )
        self.index = 30
        self.resetting = False

    def notify_change(self, change: Any) -> None:
        # New options pass through the first of them. The leader's own change redraws, once, afterwards.
        if not (change["name"] == "value" and self.resetting):
            super().notify_change(change)


def calibrated(settings: Settings) -> tuple[bool, float, float, float]:
    """The ends of a ThresholdSlider for these settings."""
    is_distance = as_metric(settings.metric).is_distance
    usual = threshold_for(settings)
    if calibration := calibration_for(settings):
        return is_distance, calibration["low"], usual, calibration["high"]
    if is_distance and usual > 0:  # a score of the reader's own, whose range we don't know
        return is_distance, usual / 8, usual, usual * 8
    return is_distance, usual - abs(usual) / 4, usual, usual + abs(usual) / 4


def positions(control: widgets.ValueWidget, number: int) -> list[Any]:
    """Up to `number` values from one end of a control to the other, for timing and testing it."""
    if isinstance(control, widgets.Checkbox):
        return [False, True]
    if isinstance(control, widgets.Text):
        return control.words[:number]
    is_slider = hasattr(control, "min")
    values = (
        np.arange(control.min, control.max + control.step / 2, control.step).tolist()
        if is_slider
        else control._options_values
    )
    return [
        values[index]
        for index in np.unique(np.linspace(0, len(values) - 1, number).round().astype(int))
    ]


def _steps(low: float, usual: float, high: float, spaced: Callable) -> list[tuple[str, float]]:
    """61 labelled values with the usual one in the middle."""
    values = [
        *spaced(min(low, usual), usual, 31)[:-1].tolist(),
        *spaced(usual, max(high, usual), 31).tolist(),
    ]
    return [(f"{value:,.0f}" if 100 < value < 1e7 else f"{value:.3g}", value) for value in values]


def _look(label: str, width: int = 268) -> dict[str, Any]:
    return {
        "description": label,
        "style": {"description_width": "initial"},
        "layout": {"width": f"{width}px", "margin": "2px 12px 2px 0"},
    }
