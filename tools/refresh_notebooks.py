"""Run notebooks, and save them as they are committed: with static pictures and no live widgets.

Usage: python tools/refresh_notebooks.py [NOTEBOOK...]
"""

import os
import sys
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from helpers.files.writing import write_whole

WIDGET = "application/vnd.jupyter.widget-view+json"


def refresh(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    client = NotebookClient(
        notebook, store_widget_state=False, record_timing=False, coalesce_streams=True
    )
    client.execute(cwd=path.parent)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            # Without its kernel a widget shows only an error, which would hide its picture.
            data = output.get("data", {})
            data.pop(WIDGET, None)
            if "image/jpeg" in data:  # Pillow offers both
                data.pop("image/png", None)
    write_whole({path: f"{nbformat.writes(notebook)}\n".encode()}, overwrite=True)


if __name__ == "__main__":
    os.environ["TQDM_DISABLE"] = "1"
    for path in list(map(Path, sys.argv[1:])) or sorted(
        Path(__file__).parents[1].glob("notebooks/*.ipynb")
    ):
        start = time.perf_counter()
        refresh(path)
        print(f"{path.name}: {time.perf_counter() - start:.0f} s")
