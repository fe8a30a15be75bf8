"""A trained CountSE on disk: a folder of JSON and safetensors, so that opening one runs no code."""

import json
import os
import tempfile
from functools import lru_cache
from pathlib import Path

from safetensors import SafetensorError

from helpers.countse.settings import CountSESettings
from helpers.hosts.head import OwlHost
from helpers.hosts.host import Host
from helpers.networks.devices import pick_device

FORMAT, INDEX = 1, "countse.json"


def host_named(name: str) -> type[Host]:
    if name == OwlHost.name:
        return OwlHost
    from helpers.hosts.grounding import GroundingHost  # transformers is slow to import

    return {GroundingHost.name: GroundingHost}[name]


def save_checkpoint(host: Host, folder: Path) -> None:
    """Each file appears whole, and the index last."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as name:
        host.save(Path(name))
        index = {"format": FORMAT, "host": host.name, "settings": host.settings.stored()}
        Path(name, INDEX).write_text(json.dumps(index, indent=1))
        for file in sorted(Path(name).iterdir(), key=lambda file: file.name == INDEX):
            file.replace(folder / file.name)


def load_checkpoint(folder: str | os.PathLike[str]) -> Host:
    index = Path(folder).expanduser().resolve() / INDEX
    if not index.is_file():
        raise FileNotFoundError(
            f"checkpoint={str(folder)!r} has no {INDEX}. "
            "Name a folder that `python -m helpers train` or `convert` wrote."
        )
    return _load(index, index.stat().st_mtime_ns).to(pick_device())


@lru_cache(maxsize=1)
def _load(file: Path, modified: int) -> Host:
    try:
        index = json.loads(file.read_bytes())
        if index["format"] > FORMAT:
            raise ValueError(f"it has format {index['format']}, which needs a later release")
        return (
            host_named(index["host"]).load(file.parent, CountSESettings(**index["settings"])).eval()
        )
    except (KeyError, RuntimeError, SafetensorError, TypeError, ValueError) as error:
        raise ValueError(f"Cannot open the checkpoint in {file.parent}: {error!s:.300}.") from error
