"""Download the weights and decode photos, so that class needs no network and no waiting."""

import os
import shutil
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from subprocess import DEVNULL

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from helpers.files.course import NOTEBOOKS
from helpers.networks import dino, owl
from helpers.networks.hub import model_file, shared_file
from helpers.sam.models import SAM_MODELS, resolve_model
from helpers.sam.scene import Scene


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "photos", nargs="*", metavar="PHOTO", help="by default, the notebooks' photos"
    )
    parser.add_argument("--model", help="base, large, huge or an official .pth file")
    parser.add_argument(
        "--share",
        metavar="DIR",
        type=Path,
        help="fill this folder, weights included, as a class's shared cache",
    )


def run(arguments: Namespace) -> None:
    for done in prepare_class(arguments.photos, arguments.model, arguments.share):
        print(f"Prepared {done}", flush=True)


def prepare_class(photos: Sequence[str], model: str | None, share: Path | None) -> Iterator[str]:
    """Prepares these photos, or else the notebooks, and yields each name. `share` becomes a class's shared cache."""
    sam = resolve_model(model)[0]
    files: dict[str, list[str]] = {
        dino.MODEL: ["config.json"],
        owl.MODEL: ["config.json", "vocab.json", "merges.txt"],
    }
    if share:
        os.environ.update(HELPERS_CACHE=str(share.expanduser().resolve()), HELPERS_SHARED_CACHE="")
    # A reader's own photo needs the weights, whatever is cached.
    if sam in SAM_MODELS:
        files[sam] = []
    for name, others in files.items():
        for file in ["model.safetensors", *others]:
            source = model_file(name, file)
            if share and not (copy := shared_file(share, name, file)).exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, copy.with_suffix(".part")).replace(copy)
    for photo in photos:
        scene = Scene(photo, sam).prepare()
        _ = scene.dino, scene.patches
        yield photo
    for path in [] if photos else sorted(NOTEBOOKS.glob("[0-9]*.ipynb")):
        _run(path, sam)
        yield path.name


def _run(path: Path, model: str) -> None:
    """Only running a notebook tells every box and word that it needs. The file stays as it is."""
    # A lesson's asserts are about its own photo and the base model, and the reader may have changed those.
    client = NotebookClient(
        nbformat.read(path, as_version=4),
        allow_error_names=["AssertionError"],
        store_widget_state=False,
    )
    try:
        client.execute(
            cwd=path.parent,
            stderr=DEVNULL,
            env=os.environ | {"HELPERS_MODEL": model, "TQDM_DISABLE": "1"},
        )
    except CellExecutionError as error:
        raise ValueError(f"{path.name} stopped with {error.ename}: {error.evalue}") from None
