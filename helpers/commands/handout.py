"""Write the notebooks without their solutions."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from helpers.files.course import NOTEBOOKS
from helpers.files.writing import write_whole


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path)
    parser.add_argument(
        "--notebooks", metavar="DIR", type=Path, default=NOTEBOOKS, help="where to read them"
    )


def run(arguments: Namespace) -> None:
    folder, source = arguments.folder.expanduser(), arguments.notebooks.expanduser()
    paths = sorted(source.glob("[0-9]*.ipynb"))
    if not paths:
        raise FileNotFoundError(
            f"There are no notebooks in {source}. Name their folder with --notebooks."
        )
    # A file that is there already may be a student's work.
    write_whole({folder / path.name: _without_solutions(path) for path in paths}, how="move it")
    print(f"Wrote {len(paths)} notebooks to {folder}")


def _without_solutions(path: Path) -> bytes:
    import nbformat  # slow to import

    notebook = nbformat.read(path, as_version=4)
    notebook.cells = [
        cell for cell in notebook.cells if "solution" not in cell.metadata.get("tags", [])
    ]
    return f"{nbformat.writes(notebook)}\n".encode()
