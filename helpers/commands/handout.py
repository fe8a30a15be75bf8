"""Write the notebooks without their solutions."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import nbformat

from helpers.files.course import NOTEBOOKS


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path)
    parser.add_argument(
        "--notebooks", metavar="DIR", type=Path, default=NOTEBOOKS, help="where to read them"
    )


def run(arguments: Namespace) -> None:
    print(
        f"Wrote {len(write_handout(arguments.notebooks, arguments.folder))} notebooks to {arguments.folder}"
    )


def write_handout(source: Path, folder: Path) -> list[Path]:
    """Copy the notebooks, less the cells tagged "solution". A student's work is never overwritten."""
    copies = {notebook: folder / notebook.name for notebook in sorted(source.glob("[0-9]*.ipynb"))}
    if not copies:
        raise FileNotFoundError(
            f"There are no notebooks in {source}. Name their folder with --notebooks."
        )
    if taken := [copy for copy in copies.values() if copy.exists()]:
        raise FileExistsError(
            f"{taken[0]} exists already, so nothing was written. Choose another folder."
        )
    folder.mkdir(parents=True, exist_ok=True)
    for path, copy in copies.items():
        notebook = nbformat.read(path, as_version=4)
        notebook.cells = [
            cell for cell in notebook.cells if "solution" not in cell.metadata.get("tags", [])
        ]
        nbformat.write(notebook, copy)
    return list(copies.values())
