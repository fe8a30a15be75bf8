"""Candidates and mishaps made by hand, for tests that need no network."""

import signal
from contextlib import contextmanager

import numpy as np
import pytest

from helpers.sam import Candidates, masks


def candidates_of(shapes, **given):
    """From boolean masks. Unless they are given, all have quality 1 and the same vectors."""
    places = [np.argwhere(shape)[:, ::-1] for shape in shapes]
    vectors = np.ones((len(places), 2), np.float32)
    fields = {
        "prompt": np.zeros((len(places), 4)),
        "quality": np.ones(len(places)),
        "area": np.array([len(each) for each in places]),
        "centre": np.array([each.mean(axis=0) + 0.5 for each in places]),
        "box": np.array([[*each.min(axis=0), *each.max(axis=0) + 1] for each in places]),
        "masks": masks.pack(np.array(shapes)),
        **dict.fromkeys(["token", "pooled", "dino", "features"], vectors),
    }
    return Candidates(**fields | {name: np.array(value, float) for name, value in given.items()})


def squares(*corners_and_sides, **given):
    shapes = np.zeros((len(corners_and_sides), 64, 256), bool)
    for shape, (x, y, side) in zip(shapes, corners_and_sides, strict=True):
        shape[y : y + side, x : x + side] = True
    return candidates_of(shapes, **given)


@contextmanager
def full_disk():
    """No file can grow past 500 bytes."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
