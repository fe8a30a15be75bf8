"""Classroom CountSE models for the figures: each trained once, and kept in the cache."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from helpers.evaluation.results_file import code_digest, example_digest
from helpers.evaluation.scoring import Method
from helpers.networks.cache import cache_folder, digest
from helpers.networks.progress import progress
from helpers.samples import Example


class TrainedModels:
    """`read_photos` gives the photos to train on. It is called only if a method needs a model."""

    def __init__(self, read_photos: Callable[[], Sequence[Example]]) -> None:
        self.read_photos = read_photos
        self.inputs: dict[Any, dict] = {}

    @cached_property
    def photos(self) -> Sequence[Example]:
        return self.read_photos()

    @cached_property
    def photos_digest(self) -> str:
        return " ".join(map(example_digest, self.photos))

    def resolve(self, method: Method, seeds: Sequence[int]) -> Method:
        """The method, with a checkpoint for each seed in place of any "trained" settings."""
        if "trained" not in method:
            return method
        checkpoints = {}
        with progress("Training", len(seeds), "model") as bar:
            for seed in seeds:
                checkpoints[seed] = str(self.checkpoint(method["trained"], seed))
                bar.update()
        rest = {name: value for name, value in method.items() if name != "trained"}
        return rest | {"checkpoint": checkpoints}

    def checkpoint(self, changes: Method, seed: int) -> Path:
        from helpers.hosts.checkpoint import load_checkpoint  # these load PyTorch
        from helpers.hosts.head import OwlHost
        from helpers.hosts.training import train

        settings = replace(OwlHost.defaults, **changes)
        key = digest(repr((code_digest(), settings, seed, self.photos_digest)).encode())
        folder = cache_folder() / "countse" / key
        with suppress(OSError, ValueError):
            load_checkpoint(folder)
            return folder
        host = OwlHost(settings, seed)
        # λ doesn't touch the inputs, so models that differ only in it can share them.
        host.training_pairs = self.inputs.setdefault(replace(settings, focal_weight=0), {})
        unfinished = folder.with_suffix(".part")
        for stale in (folder, unfinished):
            shutil.rmtree(stale, ignore_errors=True)
        list(train(host, self.photos, unfinished, replace(host.recipe, seed=seed)))
        return unfinished.rename(folder)
