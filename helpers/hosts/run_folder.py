"""A training's folder: whose it is, the states to resume from, and the best epoch's checkpoint."""

import json
import logging
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from accelerate import Accelerator

from helpers.files.drafts import is_draft, remove_drafts
from helpers.files.writing import write_whole
from helpers.hosts.checkpoint import (
    HISTORY,
    INDEX,
    RUN,
    STATE_DRAFT,
    naming_write_errors,
    save_checkpoint,
    save_index,
    saved_states,
)
from helpers.hosts.host import Host, Recipe
from helpers.networks.cache import digest
from helpers.samples import Example

Epoch = dict[str, float]
HELD_OUT_ERROR = "held-out MAE"

# GroundingDINO's layers share a box head, and Accelerate would list its tensors at every save.
logging.getLogger("accelerate.utils.other").addFilter(
    lambda record: "Removed shared tensor" not in record.getMessage()
)


def best_epoch(history: list[Epoch]) -> int:
    """The one with the least error on held-out classes. Of equals, the last."""
    best = min(reversed(history), key=lambda figures: figures.get(HELD_OUT_ERROR, 0))
    return int(best["epoch"])


@dataclass(frozen=True)
class RunFolder:
    """The states are the record, and the checkpoint can always be written again from them."""

    folder: Path
    accelerator: Accelerator
    host: Host
    recipe: Recipe

    def claim(self, examples: Sequence[Example]) -> None:
        """Note which run a new folder belongs to, and refuse one that holds anything else."""
        photos = [
            (each.name, each.text, np.asarray(each.points, float).tolist()) for each in examples
        ]
        run = {"host": self.host.name, "photos": digest(repr(photos).encode())}
        run |= self.host.settings.stored() | asdict(self.recipe)
        del run["epochs"]  # which may change
        note = json.dumps(run, indent=1).encode()
        with self.accelerator.main_process_first():
            if all(is_draft(path) for path in self.folder.glob("*")):
                write_whole({self.folder / RUN: note})
            elif not self._is_noted(note):
                raise FileExistsError(
                    f"{self.folder} holds other files, or a run with other photos or settings. "
                    "Name a new folder."
                )
            remove_drafts(self.folder, age=0)

    def resume(self) -> list[Epoch]:
        """Mends the checkpoint, loads the last state, and returns the figures of its epochs."""
        states = saved_states(self.folder)
        if not states:
            if (self.folder / INDEX).exists() and not (self.folder / STATE_DRAFT).exists():
                raise FileExistsError(
                    f"{self.folder} holds a checkpoint, but no resume-* folder to go on from. "
                    "Name a new folder."
                )
            return []
        last = states[max(states)]
        history = self._load(last)
        best = best_epoch(history)
        if best not in states:
            self._refuse_damaged(best)
            self._publish(history, with_weights=False)
        elif states[best] == last:
            self._publish(history, with_weights=True)
        else:
            self._load(states[best])
            self._publish(history, with_weights=True)
            self._load(last)
        return history

    def save(self, history: list[Epoch]) -> None:
        """After an epoch. Older states go only once the new one and the checkpoint are whole."""
        draft, state = self.folder / STATE_DRAFT, self.folder / f"resume-{len(history):06}"
        with naming_write_errors(draft):
            self.accelerator.save_state(str(draft))
        self.accelerator.wait_for_everyone()
        if self.accelerator.is_main_process:
            files = {state / file.name: file.replace for file in draft.iterdir()}
            with naming_write_errors(draft):
                write_whole(
                    {**files, state / HISTORY: json.dumps(history).encode()}, overwrite=True
                )
        self._publish(history, with_weights=best_epoch(history) == len(history))

    def _publish(self, history: list[Epoch], with_weights: bool) -> None:
        """Bring the checkpoint up to date, and keep only the best state and the last."""
        self.accelerator.wait_for_everyone()
        if self.accelerator.is_main_process:
            epochs = {"done": len(history), "planned": self.recipe.epochs}
            save = save_checkpoint if with_weights else save_index
            save(self.host, self.folder, epochs)
            for epoch, state in saved_states(self.folder).items():
                if epoch not in (best_epoch(history), len(history)):
                    shutil.rmtree(state)
            shutil.rmtree(self.folder / STATE_DRAFT, ignore_errors=True)
        self.accelerator.wait_for_everyone()

    def _is_noted(self, note: bytes) -> bool:
        with suppress(FileNotFoundError, ValueError):
            return json.loads((self.folder / RUN).read_bytes()) == json.loads(note)
        return False

    def _load(self, state: Path) -> list[Epoch]:
        try:
            self.accelerator.load_state(str(state))  # unpickles only tensors and plain values
            return json.loads((state / HISTORY).read_bytes())
        except Exception as error:  # torch.load raises almost anything on a file of another kind
            raise ValueError(
                f"Cannot resume from {state}: it is damaged. Name a new folder."
            ) from error

    def _refuse_damaged(self, best: int) -> None:
        """For when the checkpoint is the only copy of the best epoch."""
        try:
            self.host.load(self.folder, self.host.settings)
        except Exception as error:
            raise ValueError(
                f"The checkpoint in {self.folder} is damaged, and no resume-* folder holds its "
                f"epoch, {best}. Name a new folder."
            ) from error
