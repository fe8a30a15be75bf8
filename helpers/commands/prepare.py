"""Download the weights and decode photos, so that class needs no network and no waiting."""

import filecmp
import json
import os
import shutil
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from subprocess import DEVNULL

from helpers.files.course import NOTEBOOKS
from helpers.files.drafts import remove_drafts
from helpers.files.writing import write_whole
from helpers.networks import cache, dino, owl
from helpers.networks.hub import model_file, shared_file
from helpers.sam.models import SAM_MODELS, resolve_model
from helpers.sam.scene import Scene

NO_LIMIT = "1000000000"  # gigabytes

# Cells around a notebook, by which its kernel tells what it needs of the cache.
START_LEDGER = "from helpers.networks import cache as _cache; _ledger = _cache.start_ledger()"
PRINT_LEDGER = "import json; print(json.dumps(_ledger))"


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
    sam, _ = resolve_model(arguments.model)
    if arguments.share:
        # A class's cache keeps everything, also what an earlier `prepare` put there.
        os.environ["HELPERS_CACHE"] = str(arguments.share.expanduser().resolve())
        os.environ["HELPERS_CACHE_GB"] = NO_LIMIT
        os.environ["HELPERS_SHARED_CACHE"] = ""
    _fetch_weights(sam, arguments.share)

    ledger = cache.start_ledger()
    for photo in arguments.photos:
        scene = Scene(photo, sam).prepare()
        _ = scene.dino, scene.patches
        _confirm(photo, ledger)
    if not arguments.photos:
        notebooks = sorted(NOTEBOOKS.glob("[0-9]*.ipynb"))
        if not notebooks:
            raise FileNotFoundError(f"{NOTEBOOKS} holds none of the course's notebooks.")
        for notebook in notebooks:
            ledger |= _run_notebook(notebook, sam)
            _confirm(notebook.name, ledger)


def _fetch_weights(sam: str, share: Path | None) -> None:
    """A reader's own photo needs the weights, whatever is cached."""
    files = {
        dino.MODEL: ["model.safetensors", "config.json"],
        owl.MODEL: ["model.safetensors", "config.json", "vocab.json", "merges.txt"],
    }
    if sam in SAM_MODELS:
        files[sam] = ["model.safetensors"]
    for model, names in files.items():
        for name in names:
            source = model_file(model, name)
            if share:
                _copy(source, shared_file(share, model, name))


def _copy(source: Path, copy: Path) -> None:
    remove_drafts(copy.parent)
    if not (copy.exists() and filecmp.cmp(source, copy)):
        write_whole({copy: partial(shutil.copyfile, source)}, overwrite=True)


def _confirm(name: str, ledger: dict[str, str]) -> None:
    """Say that this is prepared, but only if the cache still holds everything so far."""
    cache.evict()  # now, and not in the first minute of class
    for path, problem in ledger.items():
        if problem:
            raise OSError(f"{name} is not prepared: {problem}.")
        if not Path(path).exists():
            raise OSError(
                f"With {name}, what is prepared no longer fits in {cache.cache_folder()}. "
                "Raise HELPERS_CACHE_GB, here and when counting, and prepare it all again."
            )
    print(f"Prepared {name}", flush=True)


def _run_notebook(path: Path, model: str) -> dict[str, str]:
    """Only running a notebook tells every box and word that it needs. Returns its ledger."""
    import nbformat  # slow to import, and every command loads this file
    from nbclient import NotebookClient
    from nbclient.exceptions import CellExecutionError, DeadKernelError
    from nbformat.v4 import new_code_cell

    notebook = nbformat.read(path, as_version=4)
    notebook.cells = [new_code_cell(START_LEDGER), *notebook.cells, new_code_cell(PRINT_LEDGER)]
    # The asserts are about the sample photo and the base model, which the reader may have changed.
    client = NotebookClient(
        notebook, allow_error_names=["AssertionError"], store_widget_state=False
    )
    environment = os.environ | {"HELPERS_MODEL": model, "TQDM_DISABLE": "1"}
    try:
        client.execute(cwd=path.parent, stderr=DEVNULL, env=environment)
    except CellExecutionError as error:
        raise ValueError(f"{path.name} stopped with {error.ename}: {error.evalue}") from None
    except (DeadKernelError, AssertionError):  # the second is how nbclient ends after Ctrl+C
        raise OSError(f"{path.name} is not prepared: its kernel was stopped.") from None
    printed = [output.text for output in notebook.cells[-1].outputs if output.name == "stdout"]
    return json.loads("".join(printed))
