"""`result.prepare()` in short turns, so that a lab answers clicks in the meantime."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

import ipywidgets as widgets
import numpy as np
import traitlets

from helpers.classroom.browser import Messenger, script
from helpers.classroom.lab import showing_errors
from helpers.improved.run import Run
from helpers.networks.progress import progress_shown_by

CELLS_AT_ONCE = 64
TURN = 0.05  # seconds, after which no further job is begun


class Preparation(Messenger):
    """Decodes every cell while the `sliders` sleep, and then fills the candidate tables."""

    _esm = script("preparing.js")
    turn = traitlets.Int().tag(sync=True)
    status = traitlets.Unicode().tag(sync=True)
    stopped = traitlets.Bool().tag(sync=True)

    def __init__(self, sliders: Sequence[widgets.Widget], problem: widgets.HTML) -> None:
        super().__init__(work=self.work)
        self.sliders = sliders
        self.problem = problem
        self.decoded: set[str] = set()  # the keys of the scenes that need no more decoding
        self.decoding: deque[Callable] = deque()
        self.filling: deque[Callable] = deque()
        self.total = 0

    def start(self, runs: list[Run]) -> None:
        """Replaces whatever was left to do."""
        self.decoding.clear()
        self.filling.clear()
        for run in runs:
            cells = np.arange(len(run.scene.cell_centres))
            groups = np.split(cells, range(CELLS_AT_ONCE, len(cells), CELLS_AT_ONCE))
            if run.scene.key not in self.decoded:
                self.decoding += [partial(run.scene.decode_cells, group) for group in groups]
                self.decoding.append(partial(self.decoded.add, run.scene.key))
            self.filling += [partial(run.search.candidates_at, group) for group in groups]
        self.total = len(self.decoding)
        self._report()

    def finish(self) -> None:
        """All that is left at once, for when no browser asks for turns."""
        while self.filling:
            self.work(self.turn)

    def work(self, turn: int) -> None:
        if turn != self.turn or not self.filling:  # each view of the lab asks
            return
        end = time.monotonic() + TURN
        try:
            while self.filling and time.monotonic() < end:
                jobs = self.decoding or self.filling
                with progress_shown_by(lambda line: None):
                    jobs[0]()
                jobs.popleft()
        except BaseException:
            self.stopped = True
            self.status = "Preparing stopped."
            with showing_errors(self.problem):
                raise
        self._report()

    def _report(self) -> None:
        if self.stopped:
            self.problem.value = ""
        self.stopped = False
        done = 1 - len(self.decoding) / max(self.total, 1)
        self.status = f"Preparing the sliders: {done:.0%}" if self.decoding else ""
        for slider in self.sliders:
            slider.disabled = bool(self.decoding)
        if self.filling:
            self.turn += 1
