"""Setting up: what `start.py` asks pip for, and what a wheel holds."""

import importlib.util
import os
import platform
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from jupyter_server.serverapp import ServerApp
from nbval.plugin import get_sanitize_patterns

ROOT = Path(__file__).parents[1]


@pytest.fixture
def start(tmp_path, monkeypatch):
    """start.py on Linux, with pip's calls written down and not made."""
    specification = importlib.util.spec_from_file_location("start", ROOT / "start.py")
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    module.VENV, module.PYTHON, module.calls = tmp_path, tmp_path / "python", []
    module.really_run = module.run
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
    working = start.run
    start.run = lambda *words, **_: sys.exit(1) if "--editable" in words else 0
    with pytest.raises(SystemExit):
        start.set_up(".")
    start.run = working
    start.set_up(".")
    calls = len(start.calls)
    start.set_up(".")
    assert len(start.calls) == calls > 0


@pytest.mark.filterwarnings("ignore:--tornado_settings")  # the newer form would give a string
@pytest.mark.parametrize(
    ("options", "ip"),
    [
        ([], "127.0.0.1"),
        (["--allow-root"], "127.0.0.1"),
        (["--ServerApp.allow_root=True"], "127.0.0.1"),
        (["--ip", "127.0.0.2"], "127.0.0.2"),
        (["--ip=127.0.0.2"], "127.0.0.2"),
        (["--ServerApp.ip=127.0.0.2"], "127.0.0.2"),
        (["--ServerApp.ip", "127.0.0.2"], "127.0.0.2"),
    ],
)
def test_jupyter_serves_root_with_a_token_and_takes_the_users_address(start, options, ip):
    start.main(options)
    tool, *words = start.calls[-1]
    server = ServerApp()
    server.parse_command_line(words)
    assert (tool, server.ip, server.allow_root) == ("jupyterlab", ip, True)
    assert not any("token" in word for word in words)


def test_an_intel_mac_is_told_before_anything_is_installed(start, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    with pytest.raises(SystemExit, match="PyTorch has no .*build for Intel Macs"):
        start.main([])
    assert not start.calls and not start.PYTHON.exists()
    monkeypatch.setattr(platform, "machine", lambda: "arm64")
    start.main([])
    assert start.calls[-1][0] == "jupyterlab"


@pytest.mark.skipif(os.name == "nt", reason="the tool sends a POSIX signal")
def test_an_interrupted_step_fails_even_if_its_tool_does_not(start, tmp_path):
    tool = "import os, signal, time; time.sleep(0.5); os.kill(os.getppid(), signal.SIGINT)"
    (tmp_path / "tool.py").write_text(tool, "utf-8")
    start.PYTHON = Path(sys.executable)
    with pytest.raises(SystemExit, match="130"):
        start.really_run("tool", PYTHONPATH=str(tmp_path))


def test_the_linter_of_imports_really_runs(start, tmp_path):
    start.PYTHON, start.ROOT = Path(sys.executable), tmp_path  # which has no contract
    assert start.really_run("lint-imports", may_fail=True) == 1


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "cp932"])
def test_nbval_drops_approximate_figures_in_any_locale(encoding):
    printed = "loss ≈1.25 of 3"
    for pattern in get_sanitize_patterns((ROOT / "tests/nbval.cfg").read_text(encoding)):
        printed = re.sub(*pattern, printed)
    assert printed == "loss≈ of 3"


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
