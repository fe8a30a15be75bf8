"""Scenes replay exactly, and their cache survives what happens to caches."""

import os
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
import zstandard

import helpers
from helpers.networks import cache
from helpers.sam import network
from helpers.sam.scene import EMBEDDING_TYPE

CELLS = np.array([700, 5, 1500, 5, 2200])
BYTES = np.dtype("u1")


def forbid_the_network(monkeypatch):
    monkeypatch.setattr(network, "load", lambda *_: pytest.fail("the network was loaded"))


@pytest.fixture(scope="module")
def prepared_now(coins, tmp_path_factory):
    """The user's cache won't do: another device, or number of threads, gives other last bits."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HELPERS_CACHE", str(tmp_path_factory.mktemp("prepared")))
        patch.delenv("HELPERS_SHARED_CACHE", raising=False)
        scene = helpers.Scene(coins.photo).prepare()
        helpers.count(scene, boxes=coins.boxes)
    return scene


@pytest.mark.parametrize("settings", [{}, {"preset": "paper", "iterations": 2, "prompts": 30}])
def test_cold_cached_and_prepared_runs_are_identical(
    coins, prepared_now, empty_cache, monkeypatch, settings
):
    cold = helpers.count(coins.photo, boxes=coins.boxes, seed=3, **settings)
    with monkeypatch.context() as patch:
        forbid_the_network(patch)
        cached = helpers.count(coins.photo, boxes=coins.boxes, seed=3, **settings)
    prepared = helpers.count(prepared_now, boxes=coins.boxes, seed=3, **settings)
    for other in (cached, prepared):
        assert np.array_equal(other.runs[0].objects.masks, cold.runs[0].objects.masks)
        for step, cold_step in zip(other.history, cold.history, strict=True):
            assert np.array_equal(step.cells, cold_step.cells)
            assert np.array_equal(step.scores, cold_step.scores)


def test_a_prepared_scene_needs_neither_pytorch_nor_plotting(coins):
    helpers.count(coins.scene, boxes=coins.boxes)
    program = """
import sys, helpers
from helpers import samples
coins = samples.load("coins")
coins.scene.prepare()
helpers.count(coins.scene, boxes=coins.boxes, temperature=0.5, seed=9)
assert not {"torch", "matplotlib", "ipywidgets", "transformers"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_key_follows_the_pixels(coins):
    pixels = np.array(coins.scene.photo)
    assert helpers.Scene(pixels).key == coins.scene.key
    pixels[100, 100] = 255
    assert helpers.Scene(pixels).key != coins.scene.key


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:-3],
        lambda data: b"",
        lambda data: data[:500] + bytes([data[500] ^ 1]) + data[501:],
    ],
    ids=["cut short", "emptied", "one bit flipped"],
)
def test_a_damaged_entry_is_recomputed(coins, encoded_cache, damage):
    expected = helpers.Scene(coins.photo).decode_cells(CELLS)
    [entry] = encoded_cache.rglob("decoded-*")
    entry.write_bytes(damage(entry.read_bytes()))
    assert helpers.Scene(coins.photo).decode_cells(CELLS).tobytes() == expected.tobytes()
    assert any(path != entry for path in encoded_cache.rglob("decoded-*"))


def test_two_kernels_add_to_one_entry(coins, encoded_cache, monkeypatch):
    first, second = helpers.Scene(coins.photo), helpers.Scene(coins.photo)
    assert not first._records and not second._records
    parts = first.decode_cells(CELLS[:3]).tobytes() + second.decode_cells(CELLS[3:]).tobytes()
    forbid_the_network(monkeypatch)
    assert helpers.Scene(coins.photo).decode_cells(CELLS).tobytes() == parts


def test_an_interrupted_decode_leaves_a_working_scene(coins, encoded_cache, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    expected = helpers.Scene(coins.photo).decode_cells(CELLS).tobytes()
    next(encoded_cache.rglob("decoded-*")).unlink()
    scene = helpers.Scene(coins.photo)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(network.PromptDecoder, "_measure", interrupt)
        scene.decode_cells(CELLS)
    assert scene.decode_cells(CELLS).tobytes() == expected


def test_a_shared_cache_is_read_and_never_written(coins, encoded_cache, tmp_path, monkeypatch):
    before = sorted(encoded_cache.rglob("*"))
    monkeypatch.setenv("HELPERS_SHARED_CACHE", str(encoded_cache))
    monkeypatch.setenv("HELPERS_CACHE", str(tmp_path / "own"))
    helpers.Scene(coins.photo).decode_cells(CELLS)
    assert sorted(encoded_cache.rglob("*")) == before
    assert [path.name.split("-")[0] for path in (tmp_path / "own").rglob("*.zst")] == ["decoded"]


def test_a_class_cache_holds_the_weights_and_replays_on_other_hardware(coins, tmp_path):
    small = coins.scene.photo.crop((0, 20, 384, 85))  # one row of six coins
    small.save(tmp_path / "row.png")
    prepare = [
        sys.executable,
        "-m",
        "helpers",
        "prepare",
        tmp_path / "row.png",
        "--share",
        tmp_path / "class",
    ]
    teacher = {"HELPERS_PRECISION": "float32", "HELPERS_CACHE_GB": "0.001"}
    subprocess.run(prepare, check=True, env=os.environ | teacher)
    program = """
import helpers
print(helpers.count("row.png", text="coins", preset="paper", threshold=1e5).count > 2)
"""
    student = {
        "HELPERS_SHARED_CACHE": "class",
        "HELPERS_CACHE": "own",
        "HF_HUB_CACHE": "none",
        "HF_HUB_OFFLINE": "1",
    }
    assert (
        subprocess.check_output(
            [sys.executable, "-c", program], cwd=tmp_path, env=os.environ | student
        ).strip()
        == b"True"
    )
    assert not [*(tmp_path / "own").rglob("embedding*"), *(tmp_path / "own").rglob("owl*")]
    shutil.rmtree(tmp_path / "class")


def test_a_cache_entry_is_never_unpickled(coins, encoded_cache, trap):
    [entry] = encoded_cache.rglob("embedding-*")
    entry.write_bytes(zstandard.compress(pickle.dumps(trap)))
    assert (
        not list(cache.read(coins.scene.key, "embedding", EMBEDDING_TYPE))
        and not trap.path.exists()
    )


def test_an_unwritable_cache_only_warns(coins, encoded_cache, tmp_path, monkeypatch):
    (tmp_path / "a file").touch()
    monkeypatch.setenv("HELPERS_SHARED_CACHE", str(encoded_cache))
    monkeypatch.setenv("HELPERS_CACHE", str(tmp_path / "a file"))
    with pytest.warns(UserWarning, match="Not cached"):
        assert len(helpers.Scene(coins.photo).decode_cells(CELLS)) == len(CELLS)


def test_the_least_recently_used_scene_goes_first_and_other_folders_stay(empty_cache, monkeypatch):
    monkeypatch.setenv("HELPERS_CACHE_GB", "0.00025")
    noise = np.random.default_rng(0).integers(256, size=100_000, dtype=np.uint8)
    (empty_cache / "scenes" / "holiday").mkdir(parents=True)
    (empty_cache / "scenes" / "holiday" / "beach.jpg").write_bytes(bytes(10**6))
    for age, key in enumerate("ab"):
        cache.write(key * 32, "noise", noise)
        os.utime(empty_cache / "scenes" / (key * 32), (age, age))
    assert np.array_equal(next(cache.read("a" * 32, "noise", BYTES)), noise)
    cache.write("c" * 32, "noise", noise)
    assert sorted(path.name for path in (empty_cache / "scenes").iterdir()) == [
        "a" * 32,
        "c" * 32,
        "holiday",
    ]
