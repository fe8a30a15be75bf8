"""The pretrained models, each at one revision, and where their files are."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open

from helpers.networks.causes import first_sentence
from helpers.networks.progress import Bar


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
    "IDEA-Research/grounding-dino-tiny": Release(
        "a2bb814dd30d776dcf7e30523b00659f4f141c71", "under 1 GB"
    ),
    "IDEA-Research/grounding-dino-base": Release(
        "12bdfa3120f3e7ec7b434d90674b3396eccf88eb", "about 1 GB"
    ),
    "google-bert/bert-base-uncased": Release(
        "86b5e0934494bd15c9632b12f734a8a67f723594", "its vocabulary"
    ),
}


def model_file(model: str, name: str) -> Path:
    """A file of a model on the hub. One that is on disk is used without asking the network."""
    shared = os.environ.get("HELPERS_SHARED_CACHE")
    if shared and shared_file(shared, model, name).is_file():
        path = shared_file(shared, model, name)
    else:
        path = _download(model, name)
    _refuse_damaged(path, model)
    return path


def _download(model: str, name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    release = RELEASES[model]
    stored = try_to_load_from_cache(model, name, revision=release.revision)
    if isinstance(stored, str):
        return Path(stored)
    try:
        return Path(hf_hub_download(model, name, revision=release.revision, tqdm_class=Bar))
    except Exception as error:  # the hub's HTTP and Xet clients share no class of errors
        raise ConnectionError(
            f"Could not download {model} ({release.size}): {first_sentence(error)}. "
            "Try again, or use a local copy: run `python -m helpers prepare --share DIR` on "
            "another computer, and set HELPERS_SHARED_CACHE to a copy of DIR. "
            "For SAM, HELPERS_MODEL may also name an official .pth file."
        ) from error


def _refuse_damaged(path: Path, model: str) -> None:
    """A copy that was cut short is a failed download too, and no fault of the photo in hand."""
    try:
        if path.suffix == ".safetensors":
            safe_open(path, "numpy")  # compares the header with the file's length
        elif path.suffix == ".json":
            json.loads(path.read_bytes())
    except (SafetensorError, ValueError) as error:
        raise ConnectionError(
            f"{path.resolve()}, a file of {model}, is damaged. "
            "Delete it, and it will be downloaded again."
        ) from error


def shared_file(cache: str | Path, model: str, name: str) -> Path:
    return Path(cache).expanduser() / "weights" / model / name
