import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

import helpers
from helpers.evaluation.errors import matches
from helpers.improved.tiles import count_once, plan_tiles

sizes = st.tuples(st.integers(100, 8000), st.integers(100, 8000))


@given(sizes, st.floats(1, 300))
def test_cores_cover_the_photo_once_from_within_their_tiles(size, extent):
    tiles = plan_tiles(size, np.full((1, 2), extent))
    regions, cores = (
        np.array([tile.region for tile in tiles]),
        np.array([tile.core for tile in tiles]),
    )
    points = np.random.default_rng(0).random((200, 2)) * size
    assert (np.sum([tile.depth(points) > 0 for tile in tiles], axis=0) == 1).all()
    assert (regions[:, :2] <= cores[:, :2]).all() and (cores[:, 2:] <= regions[:, 2:]).all()
    assert regions.min() == 0 and (regions[:, 2:].max(axis=0) == size).all()
    assert len(tiles) <= 64


def test_only_small_exemplars_are_zoomed_in_on():
    assert len(plan_tiles((1000, 800), np.full((3, 2), 60))) == 1
    assert len(plan_tiles((1000, 800), np.full((3, 2), 15))) > 1


@given(st.integers(6, 20), st.integers(0, 1000))
def test_each_object_counts_once_though_tiles_see_it_cut_and_a_little_differently(extent, seed):
    rng, size = np.random.default_rng(seed), (1200, 900)
    corners = np.stack(
        np.meshgrid(*(np.arange(rng.uniform(0, extent), n - extent, 1.5 * extent) for n in size)),
        -1,
    )
    truth = np.hstack([corners.reshape(-1, 2), corners.reshape(-1, 2) + extent])
    tiles, seen = plan_tiles(size, np.full((1, 2), extent)), []
    for tile in tiles:
        boxes = (truth + rng.uniform(-0.08, 0.08, truth.shape) * extent).reshape(-1, 2, 2)
        boxes = boxes.clip(tile.region[:2], tile.region[2:]).reshape(-1, 4)
        seen.append(boxes[(boxes[:, 2:] > boxes[:, :2]).all(axis=1)])
    assert sum(map(len, seen)) > len(truth) == sum(keep.sum() for keep in count_once(tiles, seen))


@pytest.fixture(scope="module")
def tiny_dots():
    """1,200 composed dots, each narrower than one of the whole photo's cells."""
    rng, photo = np.random.default_rng(0), Image.new("RGB", (1080, 360), "wheat")
    centres = np.stack(np.meshgrid(np.arange(9, 1080, 18), np.arange(9, 360, 18)), -1).reshape(
        -1, 2
    )
    centres = centres + rng.uniform(-1.5, 1.5, centres.shape)
    for centre in centres.tolist():
        ImageDraw.Draw(photo).circle(centre, 5.5, "navy")
    return helpers.count(
        photo, boxes=np.tile(centres[[70, 560, 1000]], 2) + (-6, -6, 7, 7)
    ), centres


def test_tiny_dots_are_counted_in_tiles(tiny_dots):
    result, centres = tiny_dots
    assert len(result.runs) > 1
    assert result.count == pytest.approx(1200, rel=0.03)
    assert matches(result.points, centres, radius=3) >= 0.97 * len(centres)


def test_a_tiled_result_has_masks_and_a_picture_of_the_whole_photo(tiny_dots):
    result, _ = tiny_dots
    np.testing.assert_allclose(
        np.argwhere(result.masks[-1]).mean(axis=0)[::-1] + 0.5, result.points[-1], atol=0.5
    )
    assert result.masks[-1].shape == (360, 1080)
    assert result.picture((450, 450)).size == (450, 150)
    # Every object is tinted all over, also those that reach across a seam.
    tinted = (
        np.asarray(result.picture((1080, 360))) != np.asarray(result.scene.preview((1080, 360)))
    ).any(axis=2)
    for outline in result.masks.outlines:
        (x0, y0), part = outline.enlarged()
        assert tinted[y0 : y0 + part.shape[0], x0 : x0 + part.shape[1]][part].mean() > 0.8
