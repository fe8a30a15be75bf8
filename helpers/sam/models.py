"""SAM's sizes by name, and the identity under which their outputs are cached."""

import os
from pathlib import Path

from helpers.networks.cache import file_digest
from helpers.networks.hub import RELEASES

SAM_MODELS = [name for name in RELEASES if name.startswith("facebook/sam-")]


def resolve_model(model: str | os.PathLike[str] | None = None) -> tuple[str, str]:
    """A hub name or absolute path, and an identity that changes when the weights do."""
    name = str(model or os.environ.get("HELPERS_MODEL") or "base")
    for hub_name in SAM_MODELS:
        if hub_name in (name, f"facebook/sam-vit-{name}"):
            return hub_name, f"{hub_name}@{RELEASES[hub_name].revision}"
    path = Path(name).expanduser().resolve()
    if not path.is_file():
        raise ValueError(
            f"model={name!r} is not a file. Use 'base', 'large', 'huge' or an official .pth file."
        )
    return str(path), file_digest(path)
