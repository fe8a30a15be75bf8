"""The paper's parts, on cases small enough to check by hand, and their properties."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from helpers.sam import masks
from helpers.sam.decoded import Candidates
from helpers.tokens.metrics import METRICS, ts_ss, ts_ss_printed
from helpers.tokens.nms import suppress
from helpers.tokens.prior import prior_from, sample_cells, update_prior

similarities = arrays(float, (4, 5), elements=st.floats(-1, 1))
vectors = arrays(float, (3, 4), elements=st.integers(-9, 9))
rectangles = st.lists(
    st.tuples(*[st.integers(0, 20)] * 2, *[st.integers(1, 12)] * 2), min_size=1, max_size=12
)


def test_the_prior_by_hand():
    prior = prior_from(np.array([[-1, 0, 0.5 * np.log(2)]]), temperature=0.5)
    np.testing.assert_allclose(prior, [[0.25, 0.25, 0.5]])


@given(similarities, st.floats(1e-6, 1e6), st.integers(1, 40))
def test_any_prior_sums_to_one_and_can_be_sampled(similarity, temperature, prompts):
    prior = prior_from(similarity, temperature)
    cells = sample_cells(prior, prompts, np.random.default_rng(0))
    assert prior.sum() == pytest.approx(1)
    assert len(set(cells)) == len(cells) == min(prompts, np.count_nonzero(prior))
    assert prior.flat[cells].all()


@given(similarities, st.floats(1e-6, 1e6))
def test_no_temperature_is_so_cold_that_a_cell_cannot_be_drawn(similarity, temperature):
    assert prior_from(similarity, temperature).all()


def test_draws_follow_the_multinomial_without_replacement():
    rng, prior = np.random.default_rng(0), np.array([0.6, 0.3, 0.1, 0])
    draws = np.array([sample_cells(prior, 2, rng) for _ in range(6000)])
    np.testing.assert_allclose(np.bincount(draws[:, 0], minlength=4) / 6000, prior, atol=0.02)
    assert np.mean(draws[draws[:, 0] == 0, 1] == 1) == pytest.approx(0.75, abs=0.02)


def test_the_update_zeroes_accepted_cells_and_lowers_rejected_ones():
    prior, accepted, rejected = (
        np.full(4, 0.25),
        np.array([1, 0, 0, 1], bool),
        np.array([0, 1, 0, 1], bool),
    )
    np.testing.assert_allclose(update_prior(prior, accepted, rejected, 0.5), [0, 1 / 3, 2 / 3, 0])
    assert not update_prior(prior, np.ones(4, bool), rejected, 0.5).any()


def test_ts_ss_by_hand():
    assert ts_ss(np.array([[1.0, 2]]), np.array([[2.0, 4]])).item() == pytest.approx(
        1.515366, abs=1e-6
    )
    triangle, sector = 3 * 4 / 2, np.pi * (5 + 7) ** 2 * 90 / 360
    assert ts_ss_printed(np.array([[3.0, 0]]), np.array([[0.0, 4]])).item() == pytest.approx(
        triangle * sector
    )


@pytest.mark.parametrize("metric", [ts_ss, ts_ss_printed])
def test_ts_ss_never_finds_an_obtuse_angle_closer_than_an_acute_one(metric):
    angles = np.radians(np.arange(0, 181, 10))
    [distances] = metric(np.array([[1.0, 0]]), np.stack([np.cos(angles), np.sin(angles)], 1))
    assert distances[10:].min() > distances[:10].max()


@pytest.mark.parametrize("name", METRICS)
@given(vectors, vectors)
def test_metrics_are_symmetric_and_distances_vanish_for_equals(name, a, b):
    metric = METRICS[name]
    np.testing.assert_allclose(metric.compare(a, b), metric.compare(b, a).T, atol=1e-6)
    if metric.is_distance:
        assert (metric.compare(a, b) >= 0).all()
        np.testing.assert_allclose(metric.nearest(a, np.vstack([b, a])), 0, atol=1e-5)


@given(vectors, vectors)
def test_ts_ss_grows_with_the_fourth_power_of_length(a, b):
    np.testing.assert_allclose(ts_ss(2 * a, 2 * b), 16 * ts_ss(a, b), atol=1e-6)


@given(rectangles, st.floats(0, 0.99))
def test_nms_equals_its_definition(shapes, limit):
    pixels = np.zeros((len(shapes), 32, 32), bool)
    for mask, (x, y, width, height) in zip(pixels, shapes, strict=True):
        mask[y : y + height, x : x + width] = True
    known = {"masks": masks.pack(pixels), "area": pixels.sum((1, 2))}
    known["box"] = np.array([(x, y, x + width, y + height) for x, y, width, height in shapes])
    found = Candidates(**dict.fromkeys(Candidates.__annotations__) | known)
    expected = []
    for index in reversed(range(len(shapes))):
        if all(
            (pixels[index] & pixels[k]).sum() / (pixels[index] | pixels[k]).sum() <= limit
            for k in expected
        ):
            expected.append(index)
    assert suppress(found, np.arange(len(shapes)), limit).tolist() == expected


@given(arrays(bool, (3, 11, 19)))
def test_packed_masks_behave_like_booleans(pixels):
    packed = masks.pack(pixels)
    assert np.array_equal(masks.unpack(packed, 19), pixels)
    assert np.array_equal(masks.area(packed), pixels.sum((1, 2)))
    assert np.array_equal(masks.unpack(masks.union(packed), 19), pixels.any(0))
    blocks = np.pad(pixels, ((0, 0), (0, 1), (0, 1))).reshape(3, 3, 4, 5, 4).sum((2, 4))
    assert np.array_equal(masks.coverage(packed, (3, 5)), blocks)
    assert np.array_equal(
        masks.contain(packed, np.array([[18.5, 2.5], [3, 10]])), pixels[:, [2, 10], [18, 3]]
    )
    assert np.array_equal(masks.cells_inside(packed, (3, 5)), pixels[:, 2::4, 2::4])
