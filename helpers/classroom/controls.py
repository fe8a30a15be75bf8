"""The sliders and menus of the labs."""

from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets as widgets
import numpy as np
import traitlets

from helpers.methods.thresholds import calibration_for, threshold_for
from helpers.samples import Example
from helpers.tokens.metrics import as_metric
from helpers.tokens.settings import Settings

TOKENS = {"0 (quality)": 0, "1 (single mask)": 1, "2 (mask)": 2, "3 (mask)": 3, "4 (mask)": 4}
HALF = 30  # a dial's steps on either side of its usual value
DIGITS = 4  # of a step: what the readout shows is the very value in use
LEAST_TEMPERATURE = 1e-6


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
    """Only these values exist, so the label shows the value: a readout would invite typing."""
    control = widgets.SelectionSlider(
        options=list(values), index=len(values) // 2, readout=False, **_look(label)
    )
    control.style.description_width = "90px"
    widgets.dlink((control, "value"), (control, "description"), lambda at: f"{label} = {at:g}")
    return control


def word_box(words: Sequence[str]) -> widgets.Text:
    """Takes a word when Enter is pressed. It starts with the first, and `positions` tries all."""
    box = widgets.Text(words[0], continuous_update=False, **_look("word ⏎"))
    box.words = list(words)
    return box


def switch(label: str) -> widgets.Checkbox:
    return widgets.Checkbox(True, indent=False, **_look(label, width=120))


class Dial(widgets.HBox, widgets.ValueWidget):
    """A slider over uneven steps, and a readout that takes any number, also beyond their ends."""

    value = traitlets.CFloat()
    disabled = traitlets.Bool(False)

    def __init__(self, label: str, width: int, least: float = -np.inf) -> None:
        self.least = least
        self.options: list[float] = []
        self.handle = widgets.IntSlider(max=2 * HALF, readout=False, **_look(label, width))
        self.readout = widgets.FloatText(step=None, layout={"width": "90px"})
        self.handle.layout.margin = "2px 0"
        super().__init__([self.handle, self.readout], layout={"margin": "0 12px 0 0"})
        self.is_following = False
        self.handle.observe(self._slide, "value")
        self.readout.observe(self._type, "value")
        for part in self.children:
            widgets.dlink((self, "disabled"), (part, "disabled"))

    def set_range(self, low: float, usual: float, high: float, spaced: Callable) -> None:
        """Steps from `low` to `high`, with the usual value in the middle, and a move to that."""
        below = spaced(min(low, usual), usual, HALF + 1)[:-1]
        above = spaced(usual, max(high, usual), HALF + 1)[1:]
        self.options = [*map(_rounded, below), usual, *map(_rounded, above)]
        self.value = usual
        self._follow()

    @traitlets.observe("value")
    def _follow(self, change: Any = None) -> None:
        self.is_following = True
        try:
            self.readout.value = self.value
            if self.options[self.handle.value] != self.value:
                self.handle.value = int(np.abs(np.subtract(self.options, self.value)).argmin())
        finally:
            self.is_following = False

    def _slide(self, change: Any) -> None:
        if not self.is_following:
            self.value = self.options[self.handle.value]

    def _type(self, change: Any) -> None:
        if not self.is_following:
            self.value = max(self.readout.value, self.least)
            self._follow()


def temperature_slider(value: float) -> Dial:
    dial = Dial("temperature", width=220, least=LEAST_TEMPERATURE)
    dial.set_range(0.005, value, 1, np.geomspace)
    return dial


class ThresholdSlider(Dial):
    """Says which way is stricter, and takes a new range whenever a control that it follows moves.

    `ends` returns whether the score is a distance, and its low, usual and high thresholds.
    """

    resetting = False

    def __init__(
        self, ends: Callable[[], tuple[bool, float, float, float]], *follows: widgets.ValueWidget
    ) -> None:
        super().__init__("threshold", width=300)
        self.ends = ends
        for leader in follows:
            leader.observe(self.reset, "value")
        self.reset()

    def reset(self, change: Any = None) -> None:
        is_distance, low, usual, high = self.ends()
        arrow = "← stricter" if is_distance else "stricter →"
        self.handle.description = f"threshold ({arrow})"
        spaced = np.geomspace if is_distance and min(low, usual) > 0 else np.linspace
        self.resetting = True
        try:
            self.set_range(low, usual, high, spaced)
        finally:
            self.resetting = False

    def notify_change(self, change: Any) -> None:
        # The leader's own change redraws, once, when every follower has its new range.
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
    if isinstance(control, Dial):
        values = control.options
    elif hasattr(control, "min"):
        values = np.arange(control.min, control.max + control.step / 2, control.step).tolist()
    else:
        values = control._options_values
    indices = np.linspace(0, len(values) - 1, number).round().astype(int)
    return [values[index] for index in np.unique(indices)]


def _rounded(value: float) -> float:
    return float(f"{value:.{DIGITS}g}")


def _look(label: str, width: int = 268) -> dict[str, Any]:
    return {
        "description": label,
        "style": {"description_width": "initial"},
        "layout": {"width": f"{width}px", "margin": "2px 12px 2px 0"},
    }
