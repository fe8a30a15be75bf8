import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from helpers import samples
from helpers.networks import cache

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def coins():
    example = samples.load("coins")
    example.scene.prepare()
    return example


@pytest.fixture
def empty_cache(coins, tmp_path, monkeypatch):
    monkeypatch.setenv("HELPERS_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("HELPERS_SHARED_CACHE", raising=False)
    return tmp_path / "cache"


@pytest.fixture
def encoded_cache(coins, empty_cache):
    """A cache that holds the coins' embedding and nothing decoded."""
    cache.write(coins.scene.key, "embedding", coins.scene.padded_embedding)
    return empty_cache


@dataclass
class Trap:
    """Makes a file if it is ever unpickled."""

    path: Path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.fixture
def trap(tmp_path):
    return Trap(tmp_path / "ran")


@pytest.fixture
def fsc147_of(tmp_path):
    """Writes examples whose photos are PIL images in FSC-147's layout, as both train and val."""

    def write(examples):
        folder, by_name = (
            tmp_path / "FSC147",
            {f"{number}.png": each for number, each in enumerate(examples)},
        )
        (folder / "images_384_VarV2").mkdir(parents=True)
        labels = {}
        for name, example in by_name.items():
            example.photo.save(folder / "images_384_VarV2" / name)
            corners = np.reshape(
                example.boxes if len(example.boxes) else [0, 0, 9, 9], (-1, 2, 2)
            ).tolist()
            labels[name] = {
                "points": np.asarray(example.points).tolist(),
                "box_examples_coordinates": corners,
            }
        (folder / "annotation_FSC147_384.json").write_text(json.dumps(labels))
        (folder / "Train_Test_Val_FSC_147.json").write_text(
            json.dumps({"train": list(labels), "val": list(labels)})
        )
        (folder / "ImageClasses_FSC147.txt").write_text(
            "".join(f"{name}\t{e.text}\n" for name, e in by_name.items())
        )
        return folder

    return write
