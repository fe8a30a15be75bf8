"""A trained CountSE on disk: a folder of JSON and safetensors, so that opening one runs no code."""

import json
import os
import shutil
import uuid
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from helpers.countse.settings import CountSESettings
from helpers.files.writing import write_whole
from helpers.hosts.head import OwlHost
from helpers.hosts.host import Host
from helpers.networks.causes import first_sentence
from helpers.networks.devices import pick_device

FORMAT = 1
INDEX = "countse.json"
RUN = "run.json"  # the photos and settings of the training that owns the folder
HISTORY = "history.json"  # each epoch's figures. A folder resume-N is whole once it holds this
STATE_DRAFT = "resume-unfinished"
RESUME = "Run the same `train` command again to finish it"


def host_named(name: str) -> type[Host]:
    if name == OwlHost.name:
        return OwlHost
    from helpers.hosts.grounding import GroundingHost  # transformers is slow to import

    return {GroundingHost.name: GroundingHost}[name]


def save_checkpoint(host: Host, folder: Path, epochs: dict[str, int] | None = None) -> None:
    """Replaces all the files or none. A training says how many `epochs` are "done" of "planned"."""
    draft = folder / f".{uuid.uuid4().hex}.part"
    with naming_write_errors(draft):
        draft.mkdir(parents=True)
        host.save(draft)
        files = {folder / file.name: partial(shutil.copyfile, file) for file in draft.iterdir()}
        write_whole({**files, folder / INDEX: _index(host, epochs)}, overwrite=True)
    shutil.rmtree(draft)


def save_index(host: Host, folder: Path, epochs: dict[str, int]) -> None:
    """Leaves the weights as they are."""
    write_whole({folder / INDEX: _index(host, epochs)}, overwrite=True)


def _index(host: Host, epochs: dict[str, int] | None) -> bytes:
    index: dict[str, Any] = {
        "format": FORMAT,
        "host": host.name,
        "settings": host.settings.stored(),
    }
    if epochs:
        index["epochs"] = epochs
    return json.dumps(index, indent=1).encode()


@contextmanager
def naming_write_errors(draft: Path) -> Iterator[None]:
    """Around writes to a draft folder. On a full disk, each library raises an error of its own."""
    try:
        yield
    except (OSError, RuntimeError, SafetensorError) as error:
        shutil.rmtree(draft, ignore_errors=True)
        raise OSError(
            f"Cannot save the model in {draft.parent} ({first_sentence(error)}). What was saved "
            "before is intact. If the disk is full, make room, and run this again to go on."
        ) from error


def saved_states(folder: Path) -> dict[int, Path]:
    """The folders that a training can resume from, by the number of epochs behind them."""
    states = [file.parent for file in folder.glob(f"resume-{'[0-9]' * 6}/{HISTORY}")]
    return {int(state.name.removeprefix("resume-")): state for state in states}


def load_checkpoint(folder: str | os.PathLike[str]) -> Host:
    index = Path(folder).expanduser().resolve() / INDEX
    if index.is_file():
        files = [index, *index.parent.glob("*.safetensors")]
        return _load(index, max(file.stat().st_mtime_ns for file in files)).to(pick_device())
    if index.with_name(RUN).is_file():
        raise ValueError(f"The checkpoint in {index.parent} is unfinished, and empty. {RESUME}.")
    raise FileNotFoundError(
        f"checkpoint={str(folder)!r} has no {INDEX}. "
        "Name a folder that `python -m helpers train` or `convert` wrote."
    )


@lru_cache(maxsize=1)
def _load(file: Path, modified: int) -> Host:
    folder = file.parent
    with _naming_damage(folder):
        index = json.loads(file.read_bytes())
        if index["format"] > FORMAT:
            raise ValueError(f"it has format {index['format']}, which needs a later release")
        kind = host_named(index["host"])
        unfinished = _why_unfinished(folder, index, kind.recipe.epochs)
    if unfinished:
        raise ValueError(f"The checkpoint in {folder} is unfinished: {unfinished}.")
    with _naming_damage(folder):
        return kind.load(folder, CountSESettings(**index["settings"])).eval()


def _why_unfinished(folder: Path, index: dict[str, Any], usual_epochs: int) -> str:
    """The reason and the remedy, or "" for a checkpoint that may be used."""
    if "epochs" in index:
        done, planned = index["epochs"]["done"], index["epochs"]["planned"]
        if done >= planned:
            return ""
        return (
            f"it has had {done} of its {planned} epochs. "
            f"{RESUME}, or add `--set epochs={done}` to that command to end it here"
        )
    # Release 0.2 noted no plan, so a stopped run looks like a short one, unless it was saving.
    if (folder / STATE_DRAFT).exists():
        return f"its training was stopped while saving. {RESUME}"
    done = max(saved_states(folder), default=usual_epochs)
    if done < usual_epochs:
        warnings.warn(
            f"The checkpoint in {folder} may be unfinished: it has had {done} of the usual "
            f"{usual_epochs} epochs. {RESUME}, or to mark it as finished.",
            stacklevel=1,
        )
    return ""


@contextmanager
def _naming_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except (KeyError, OSError, RuntimeError, SafetensorError, TypeError, ValueError) as error:
        remedy = " If it is damaged, its `train` command mends it." if saved_states(folder) else ""
        cause = str(error).rstrip(".")
        raise ValueError(
            f"Cannot open the checkpoint in {folder}: {cause:.300}.{remedy}"
        ) from error
