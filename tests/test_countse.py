"""CountSE's parts, on cases small enough to check by hand, and their properties."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageDraw
from scipy.sparse import csgraph
from torchvision.ops import sigmoid_focal_loss

from helpers import Scene
from helpers.countse.clustering import affinity, cluster, in_largest, laplacian, number_of_clusters
from helpers.countse.loss import Prediction, set_loss
from helpers.countse.selection import Scale, exemplar_tokens, quotas, soft_exemplars
from helpers.countse.settings import CountSESettings
from helpers.hosts import detect
from helpers.hosts.augment import augmented
from helpers.hosts.grounding import GroundingHost
from helpers.hosts.host import Host
from helpers.improved.tiles import cover

features = arrays(float, st.tuples(st.integers(1, 15), st.just(3)), elements=st.integers(-3, 3))


def test_quotas_by_hand():
    assert quotas(np.array([5, 2, 2, 1]), 18).tolist() == [11, 3, 3, 1]
    assert quotas(np.array([0.5, -0.4, -0.3, 0.1]), 18).tolist() == [13, 1, 1, 3]


@given(arrays(float, 4, elements=st.floats(-1e3, 1e3)), st.integers(4, 100))
def test_quotas_sum_to_n_and_starve_no_scale(scores, total):
    shares = quotas(scores, total)
    assert shares.sum() == total and shares.min() >= 1


@given(features)
def test_the_laplacian_equals_scipys(vectors):
    weights = affinity(vectors)
    weights[weights < 1e-9] = 0
    np.testing.assert_allclose(
        laplacian(weights), csgraph.laplacian(weights, normed=True), atol=1e-9
    )


@given(features, st.floats(0, 2))
def test_any_candidates_leave_a_cluster_and_the_same_one_each_time(vectors, eigengap):
    kept = in_largest(cluster(vectors, eigengap))
    assert kept.any() and np.array_equal(kept, in_largest(cluster(vectors, eigengap)))


def test_the_number_of_clusters_by_hand():
    assert number_of_clusters(np.array([1.0, 0, 0.3, 1.05, 0.02]), 0.1) == 3
    assert (
        number_of_clusters(np.array([0, 0.8, 1.0, 1.01]), 0.1) == 2
    )  # the larger of two suggestions
    assert number_of_clusters(np.array([0, 0.05, 0.1]), 0.1) == 1


def scales():
    """At every scale the best cell and the fourth best are of one kind, and the rest of another."""
    cells = np.array([[0, 1], [1, 0], [2, 0], [0, 2], [3, 0], [4, 0.0]])
    return [Scale((2, 3), cells, best - np.arange(6) / 10) for best in (4, 2, 1, 1)]


@pytest.mark.parametrize(
    ("without", "kept"),
    [
        ((), [[1, 2, 4, 5], [1, 2], [1], [1]]),
        (("clustering",), [[0, 1, 2, 3], [0, 1], [0], [0]]),
        (("quotas",), [[1, 2]] * 4),
        (("averaging",), [[1]] * 4),
    ],
)
def test_selection_by_hand_with_each_part_switched_off(without, kept):
    choices = soft_exemplars(scales(), CountSESettings(exemplars=8, eigengap=0.8, without=without))
    assert [choice.kept.tolist() for choice in choices] == kept
    tokens = exemplar_tokens([scale.features for scale in scales()], choices)
    np.testing.assert_allclose(tokens[0], scales()[0].features[kept[0]].mean(axis=0))


@pytest.mark.parametrize("without", [(), ("localisation",)])
def test_the_loss_by_hand_with_exemplar_tokens_as_negatives(without):
    logits = torch.tensor([[0.5, 0.5, 2], [0.5, 0.5, -1], [0.5, 0.5, 0]])
    centres, points = (
        torch.tensor([[0.1, 0], [0.5, 0], [0.95, 0]]),
        torch.tensor([[0.4, 0], [0.65, 0.1]]),
    )
    answers = torch.tensor([[0, 0, 0], [1, 1, 0], [1, 1, 0.0]])
    expected = 5 * sigmoid_focal_loss(logits, answers, reduction="sum") + (
        0 if without else 0.1 + 0.4
    )
    prediction = Prediction(logits, centres, torch.tensor([True, True, False]))
    torch.testing.assert_close(
        set_loss(prediction, points, CountSESettings(without=without)), expected
    )


@pytest.mark.parametrize("objects", [0, 1, 9])
def test_the_loss_is_finite_with_no_objects_or_more_than_queries(objects):
    prediction = Prediction(
        torch.tensor([[-200.0], [200], [0]]), torch.zeros(3, 2), torch.tensor([True])
    )
    assert 0 < set_loss(prediction, torch.full((objects, 2), 0.5), CountSESettings()) < np.inf


@given(st.integers(0, 1000))
def test_augmented_points_stay_on_their_objects(seed):
    photo, points = Image.new("L", (576, 384)), np.array([[0.2, 0.3], [0.7, 0.6], [0.55, 0.15]])
    for point in (points * photo.size).tolist():
        ImageDraw.Draw(photo).circle(point, 6, 255)
    varied, moved = augmented(photo, points, np.random.default_rng(seed))
    x, y = np.minimum(moved * varied.size, np.subtract(varied.size, 1)).astype(int).T
    assert (np.asarray(varied)[y, x] > 200).all()


@given(st.tuples(st.integers(160, 1400), st.integers(160, 1400)))
def test_every_place_belongs_to_one_tile_even_on_a_seam(size):
    tiles = cover(size, 160, 50)
    places = np.vstack(
        [
            np.random.default_rng(0).random((99, 2)) * size,
            np.reshape([t.core for t in tiles], (-1, 2)),
        ]
    )
    assert (sum(tile.owns(places) for tile in tiles) == 1).all()


class WhitePixels(Host):
    """A perfect detector, but for its 900 queries."""

    crowded, tile, overlap = 900, GroundingHost.tile, GroundingHost.overlap

    def read(self, scene, text):
        return (np.argwhere(np.asarray(scene.photo)[..., 0])[:900, ::-1] + 0.5) / scene.photo.size

    def forward(self, centres):
        return [
            Prediction(torch.ones(len(centres), 1), torch.tensor(centres), torch.tensor([True]))
        ]


@pytest.mark.parametrize(
    ("objects", "without", "expected"), [(899, (), 899), (1200, (), 1200), (1200, "cropping", 900)]
)
def test_cropping_lifts_the_ceiling_and_counts_each_object_once(objects, without, expected):
    pixels = np.zeros((200, 250), np.uint8)
    pixels.flat[np.random.default_rng(0).permutation(pixels.size)[:objects]] = 255
    points, _, tiles = detect.detect(
        WhitePixels(CountSESettings(without=without)), Scene(pixels), "dots"
    )
    assert len(np.unique(points.astype(int), axis=0)) == len(points) == expected
    assert pixels[tuple(points.astype(int).T[::-1])].all() and (tiles > 1) == (expected == 1200)
