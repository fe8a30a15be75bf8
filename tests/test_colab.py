"""The notebooks' first cell, and the bounds that let Colab keep its own libraries."""

import sys
import tomllib
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import nbformat
import pytest
from IPython.core.inputtransformer2 import TransformerManager
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]

# From googlecolab/backend-info. Its transformers has since moved on.
COLAB = {
    "accelerate": "1.15.0",
    "huggingface-hub": "1.33.0",
    "ipywidgets": "7.7.1",
    "matplotlib": "3.10.0",
    "nbclient": "0.10.4",
    "nbformat": "5.11.1",
    "numpy": "2.1.3",
    "packaging": "26.3",
    "pandas": "2.2.3",
    "pillow": "11.3.0",
    "platformdirs": "4.13.6",
    "psutil": "5.9.5",
    "pycocotools": "2.0.11",
    "pyyaml": "6.0.3",
    "safetensors": "0.8.0",
    "scikit-learn": "1.6.1",
    "scipy": "1.16.3",
    "tifffile": "2026.10.15",
    "torch": "2.11.0",
    "torchvision": "0.26.0",
    "tqdm": "4.67.3",
    "transformers": "5.15.0",
    "zstandard": "0.25.0",
}


def test_colabs_own_versions_satisfy_the_course():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    needs = map(Requirement, project["project"]["dependencies"])
    allowed = {need.name.lower(): need.specifier for need in needs}
    assert not [name for name in COLAB.keys() & allowed if COLAB[name] not in allowed[name]]


@pytest.fixture
def pip_calls(monkeypatch):
    """The course counts as installed once pip has been asked to install it."""
    calls = []

    def installed(name):
        return [call for call in calls if call.startswith("install")]

    monkeypatch.setattr(metadata, "distributions", installed)
    return calls


@pytest.fixture
def colab(monkeypatch):
    monkeypatch.setitem(sys.modules, "google.colab", Mock())
    return sys.modules["google.colab"]


def run_the_cell(pip_calls, url):
    notebook = nbformat.read(next(ROOT.glob("notebooks/00*.ipynb")), as_version=4)
    cell = next(cell for cell in notebook.cells if cell.cell_type == "code")
    source = cell.source.replace('COURSE = ""', f"COURSE = {url!r}")
    shell = SimpleNamespace(run_line_magic=lambda _, line: pip_calls.append(line))
    exec(TransformerManager().transform_cell(source), {"get_ipython": lambda: shell})


def test_off_colab_the_cell_does_nothing(pip_calls, capsys):
    run_the_cell(pip_calls, "")
    assert not pip_calls and not capsys.readouterr().out


def test_on_colab_it_asks_for_the_url(pip_calls, colab):
    with pytest.raises(AssertionError, match="git URL"):
        run_the_cell(pip_calls, "")


def test_on_colab_it_installs_once_and_holds_every_library_at_its_version(pip_calls, colab):
    for _ in range(2):
        run_the_cell(pip_calls, "file:///course")
    listing, install = pip_calls
    command, versions = listing.split(" > ")
    assert command == "list --format=freeze" and f"--constraint {versions} " in install
    colab.output.enable_custom_widget_manager.assert_called()
