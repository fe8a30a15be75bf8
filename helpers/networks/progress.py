"""One progress bar for everything slow."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tqdm import tqdm

_place: ContextVar[Callable[[str], None] | None] = ContextVar("place", default=None)


class Bar(tqdm):
    """tqdm's bar, as a line of text that a notebook replaces in place, and clears at the end.

    tqdm's own notebook bar is a widget, which leaves "model not found" in a saved notebook.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self.place = _place.get()
        self.output: Any = None
        super().__init__(*arguments, **options | {"leave": False})

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        """Says whether it wrote to the terminal. tqdm clears a bar with an empty `msg`."""
        line = str(self) if msg is None else msg
        if self.place:
            self.place(line)
        elif _has_kernel():
            self._show_in_cell({"text/plain": line} if line else {})
        else:
            return super().display(msg, pos)
        return False

    def _show_in_cell(self, content: dict[str, str]) -> None:
        from IPython.display import display

        if self.output is None:
            self.output = display(content, raw=True, display_id=True)
        else:
            self.output.update(content, raw=True)


def progress(description: str, total: int, unit: str, delay: float = 0.5) -> Bar:
    """A bar that appears only if the work outlasts `delay` seconds, and then clears itself."""
    return Bar(desc=description, total=total, unit=unit, delay=delay)


@contextmanager
def progress_shown_by(place: Callable[[str], None]) -> Iterator[None]:
    """Hands each bar's line to `place` instead, and an empty line when the bar ends."""
    before = _place.set(place)
    try:
        yield
    finally:
        _place.reset(before)


def _has_kernel() -> bool:
    ipython = sys.modules.get("IPython")  # importing it would slow a script down
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")
