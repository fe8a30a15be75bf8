"""Setting up: what `start.py` asks pip for, and what a wheel holds."""

import importlib.util
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def start(tmp_path, monkeypatch):
    """start.py on Linux, with pip's calls written down and not made."""
    specification = importlib.util.spec_from_file_location("start", ROOT / "start.py")
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    module.VENV, module.PYTHON, module.calls = tmp_path, tmp_path / "python", []
    module.run = lambda *words, **_: module.calls.append(words)
    monkeypatch.setattr(module.venv, "create", lambda *_, **__: module.PYTHON.touch())
    monkeypatch.setattr(sys, "platform", "linux")
    return module


@pytest.mark.parametrize("card", [None, "/usr/bin/nvidia-smi"])
def test_only_a_computer_with_an_nvidia_card_starts_with_cuda(start, monkeypatch, card):
    monkeypatch.setattr(shutil, "which", lambda _: card)
    start.set_up(".")
    assert (start.CPU_INDEX in start.calls[0]) == (card is None) and "--editable" in start.calls[-1]


def test_an_interrupted_set_up_goes_on_and_a_finished_one_is_not_repeated(start):
    working, start.run = start.run, lambda *words, **_: sys.exit(1) if "--editable" in words else 0
    with pytest.raises(SystemExit):
        start.set_up(".")
    start.run = working
    start.set_up(".")
    calls = len(start.calls)
    start.set_up(".")
    assert len(start.calls) == calls > 0


def test_a_wheel_holds_all_the_code_the_samples_the_figures_and_the_notebooks(tmp_path):
    source = shutil.copytree(
        ROOT,
        tmp_path / "source",
        ignore=shutil.ignore_patterns(".*", "build", "runs", "*.egg-info", "__pycache__"),
    )
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, source],
        check=True,
    )
    held = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    files = [
        *source.glob("helpers/**/*.*"),
        *source.glob("figures/*.csv"),
        *source.glob("notebooks/[0-9]*.ipynb"),
    ]
    assert {
        "helpers/" + file.relative_to(source).as_posix().removeprefix("helpers/") for file in files
    } <= held
