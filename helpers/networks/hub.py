"""The pretrained models, each at one revision, and where their files are."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Release:
    revision: str  # the thresholds and the cache hold for these very weights
    size: str


RELEASES = {
    "facebook/sam-vit-base": Release("70c1a07f894ebb5b307fd9eaaee97b9dfc16068f", "375 MB"),
    "facebook/sam-vit-large": Release("6851e0441005b0fb96f2cc4dfac472f3d1b14af1", "1.25 GB"),
    "facebook/sam-vit-huge": Release("87aecf0df4ce6b30cd7de76e87673c49644bdf67", "2.56 GB"),
    "facebook/dinov2-small": Release("ed25f3a31f01632728cabb09d1542f84ab7b0056", "88 MB"),
    "google/owlvit-base-patch32": Release("cbc355fb364588351c5d51c7f74465e8e7ec6f72", "613 MB"),
}


def model_file(model: str, name: str) -> Path:
    """A file of a model on the hub. One already on disk is used without asking, so a class needs no network."""
    if (shared := os.environ.get("HELPERS_SHARED_CACHE")) and shared_file(
        shared, model, name
    ).is_file():
        return shared_file(shared, model, name)
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import LocalEntryNotFoundError

    revision = RELEASES[model].revision
    stored = try_to_load_from_cache(model, name, revision=revision)
    try:
        return Path(
            stored if isinstance(stored, str) else hf_hub_download(model, name, revision=revision)
        )
    except LocalEntryNotFoundError as error:
        raise ConnectionError(
            f"Could not download {model} ({RELEASES[model].size}) from huggingface.co. Connect and try again, "
            "or use a local copy: run `python -m helpers prepare --share DIR` on another computer, "
            "and set HELPERS_SHARED_CACHE to a copy of DIR. "
            "For SAM, HELPERS_MODEL may also name an official .pth file."
        ) from error


def shared_file(cache: str | Path, model: str, name: str) -> Path:
    return Path(cache).expanduser() / "weights" / model / name
