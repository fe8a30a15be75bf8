"""Models by name: where their files are, and the identity under which their outputs are cached."""

import hashlib
import os
from functools import lru_cache
from pathlib import Path

SAM_MODELS = {
    "facebook/sam-vit-base": "375 MB",
    "facebook/sam-vit-large": "1.25 GB",
    "facebook/sam-vit-huge": "2.56 GB",
}
DOWNLOAD_SIZES = SAM_MODELS | {"facebook/dinov2-small": "88 MB", "google/owlvit-base-patch32": "613 MB"}


def resolve_model(model: str | os.PathLike[str] | None = None) -> tuple[str, str]:
    """A hub name or absolute path, and an identity that changes when the weights do."""
    name = str(model or os.environ.get("HELPERS_MODEL") or "base")
    for hub_name in SAM_MODELS:
        if hub_name in (name, f"facebook/sam-vit-{name}"):
            return hub_name, hub_name
    path = Path(name).expanduser().resolve()
    if not path.is_file():
        raise ValueError(f"model={name!r} is not a file. Use 'base', 'large', 'huge' or an official .pth file.")
    return str(path), file_digest(path)


def model_file(model: str, name: str) -> Path:
    """A file of a model on the hub. One already on disk is used without asking, so a class needs no network."""
    if (shared := os.environ.get("HELPERS_SHARED_CACHE")) and shared_file(shared, model, name).is_file():
        return shared_file(shared, model, name)
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import LocalEntryNotFoundError

    stored = try_to_load_from_cache(model, name)
    try:
        return Path(stored if isinstance(stored, str) else hf_hub_download(model, name))
    except LocalEntryNotFoundError as error:
        raise ConnectionError(
            f"Could not download {model} ({DOWNLOAD_SIZES[model]}) from huggingface.co. Connect and try again, "
            "or use a local copy: run `python -m helpers prepare --share DIR` on another computer, "
            "and set HELPERS_SHARED_CACHE to a copy of DIR. "
            "For SAM, HELPERS_MODEL may also name an official .pth file."
        ) from error


def shared_file(cache: str | Path, model: str, name: str) -> Path:
    return Path(cache).expanduser() / "weights" / model / name


def file_digest(path: Path) -> str:
    return _file_digest(path, path.stat().st_mtime_ns)


@lru_cache
def _file_digest(path: Path, modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
