"""The cache under pressure, and `prepare`, which keeps everything or fails."""

import errno
import os
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from helpers.__main__ import main
from helpers.commands import prepare
from helpers.networks import cache
from helpers.networks.hub import shared_file

NOISE = np.random.default_rng(0).integers(256, size=100_000, dtype=np.uint8)
A, B = "a" * 32, "b" * 32

CHURN = """
import sys, numpy as np
from helpers.networks import cache
noise = np.random.default_rng(0).integers(256, size=2000, dtype=np.uint8)
print(flush=True)
sys.stdin.read()
for turn in range(600):
    key = str(turn % 3) * 32
    cache.write(key, "noise", noise)
    assert all(np.array_equal(stored, noise) for stored in cache.read(key, "noise", noise.dtype))
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HELPERS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HELPERS_SHARED_CACHE", "")
    monkeypatch.setenv("HELPERS_CACHE_GB", "0.00015")  # room for NOISE once
    monkeypatch.setattr(cache, "_ledger", None)
    return tmp_path / "cache"


def test_four_processes_on_a_tiny_cache_get_misses_and_no_errors_or_warnings(monkeypatch):
    monkeypatch.setenv("HELPERS_CACHE_GB", "0.000005")
    command = [sys.executable, "-W", "error::UserWarning", "-c", CHURN]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    processes = [subprocess.Popen(command, **pipes) for _ in range(4)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.close()  # they all start now
    assert [process.wait() for process in processes] == [0] * 4


def test_the_cache_is_scanned_seldom_and_still_stays_near_its_limit(monkeypatch):
    monkeypatch.setenv("HELPERS_CACHE_GB", "0.001")
    scans, evict = [], cache.evict
    monkeypatch.setattr(cache, "evict", lambda: scans.append(evict()))
    keys = [f"{number:032}" for number in range(30)]
    for key in np.repeat(keys, 50):
        cache.write(key, "noise", NOISE[:1000])
    assert len(scans) < 1500 / 8
    assert 0.9e6 < sum(map(cache.size_on_disk, keys)) <= 1.01e6


def test_abandoned_drafts_go_and_those_being_written_stay(folder):
    cache.write(A, "noise", NOISE)
    abandoned, fresh = (folder / "scenes" / A / f"x-{uuid.uuid4().hex}.part" for _ in range(2))
    abandoned.touch()
    fresh.touch()
    os.utime(abandoned, (0, 0))
    cache.evict()
    assert list(folder.rglob("*.part")) == [fresh]


@pytest.fixture
def prepare_notebooks(tmp_path, monkeypatch):
    """Runs `prepare` on notebooks that each cache NOISE under one key, with tiny weights."""
    weights = tmp_path / "weights"
    weights.write_bytes(b"whole")
    monkeypatch.setattr(prepare, "model_file", lambda *_: weights)
    monkeypatch.setattr(prepare, "NOTEBOOKS", tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))

    def run(keys, *options, first=""):
        for number, key in enumerate(keys):
            source = f"""{first}
import numpy as np
from helpers.networks import cache
noise = np.random.default_rng(0).integers(256, size={len(NOISE)}, dtype=np.uint8)
cache.remember("{key}", "noise", noise.dtype, lambda: noise)"""
            notebook = new_notebook(cells=[new_code_cell(source)])
            nbformat.write(notebook, tmp_path / f"{number}.ipynb")
        main(["prepare", *options])

    return run


def test_prepare_fails_when_one_kernel_evicts_what_another_prepared(prepare_notebooks, capsys):
    with pytest.raises(SystemExit, match="1.ipynb.*no longer fits.*HELPERS_CACHE_GB"):
        prepare_notebooks([A, B])
    assert capsys.readouterr().out == "Prepared 0.ipynb\n"


def test_prepare_fails_when_a_kernel_cannot_write(prepare_notebooks, folder):
    folder.touch()
    with pytest.raises(SystemExit, match="0.ipynb is not prepared: cannot write to"):
        prepare_notebooks([A])


def test_prepare_fails_when_it_finds_no_notebook(prepare_notebooks):
    with pytest.raises(SystemExit, match="holds none of the course's notebooks"):
        prepare_notebooks([])


def test_prepare_fails_when_a_kernel_is_killed(prepare_notebooks):
    with pytest.raises(SystemExit, match="0.ipynb is not prepared: its kernel was stopped"):
        prepare_notebooks([A], first="import os; os._exit(0)")


def test_a_class_cache_has_no_limit_and_its_weights_are_mended(prepare_notebooks, tmp_path):
    share = tmp_path / "class"
    copy = shared_file(share, "facebook/dinov2-small", "model.safetensors")
    copy.parent.mkdir(parents=True)
    copy.write_bytes(b"wh")
    prepare_notebooks([A, B], "--share", str(share))
    assert sorted(path.parent.name for path in share.rglob("*.zst")) == [A, B]
    assert copy.read_bytes() == b"whole"


def test_a_full_disk_leaves_no_part_of_the_shared_weights(prepare_notebooks, tmp_path, monkeypatch):
    def fill_up(source, copy):
        copy.write_bytes(b"wh")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(shutil, "copyfile", fill_up)
    with pytest.raises(SystemExit, match="Cannot write .*model.safetensors: No space"):
        prepare_notebooks([A], "--share", str(tmp_path / "class"))
    assert not [path for path in (tmp_path / "class").rglob("*") if path.is_file()]
