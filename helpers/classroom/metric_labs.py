"""Notebook 04's pictures and labs: metrics in the plane, and on real tokens."""

from collections.abc import Callable

import numpy as np
from PIL import Image

from helpers.classroom.controls import ThresholdSlider, menu, slider
from helpers.classroom.lab import Lab, legend
from helpers.classroom.labels import auc, labelled
from helpers.classroom.plane import Plane
from helpers.drawing.canvas import Canvas
from helpers.drawing.sheets import side_by_side
from helpers.drawing.style import ACCEPTED, EXEMPLAR, HEAT, PROMPT, REJECTED
from helpers.methods.parts import checked, name_of_function
from helpers.samples import Example
from helpers.tokens.metrics import METRICS, Metric, as_metric

Ends = tuple[bool, float, float, float]  # as a ThresholdSlider takes them
REACH = 4  # the plane goes from -4 to 4
ANGLE_OF_A, LENGTH_OF_A = 30, 1.5
# Low, usual and high thresholds for vectors a few units long.
PLANE_THRESHOLDS = {
    "ts-ss": (0.02, 1.0, 200),
    "ts-ss-printed": (0.02, 1.0, 200),
    "cosine": (-0.9, 0.95, 0.999),
    "l2": (0.1, 1.0, 6),
    "dot": (-5.0, 7.0, 16),
}
PLANE_SHARES = 0.001, 0.05, 0.8  # for a metric of the reader's: the shares of the plane accepted
FIRST_SHARE = 0.25  # of the real tokens, that a slider starts by accepting


def _metrics(own: Callable | None) -> dict[str, Metric]:
    """Our metrics by name, after the reader's if there is one."""
    if own is None:
        return METRICS
    return {f"{name_of_function(own)} (yours)": as_metric(checked("metric", own)), **METRICS}


def _at(length: float, degrees: np.ndarray | float) -> np.ndarray:
    return length * np.stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], axis=-1)


def _square(low: np.ndarray, high: np.ndarray, height: int = 380) -> Plane:
    """Equal scales on both axes, so that angles look right."""
    middle, half = (low + high) / 2, 0.58 * (high - low).max()
    return Plane(middle - half, middle + half, ("x", "y"), (height + 16, height))


def _vector(plane: Plane, tip: np.ndarray, colour: str, name: str) -> Plane:
    return plane.line(np.array([(0, 0), tip])).dots(tip, colour, 7, name)


def _shapes(a: np.ndarray, b: np.ndarray) -> dict[str, Image.Image]:
    """The triangle and the sector, as TS-SS defines them: with b turned 10° further from a."""
    start = np.degrees(np.arctan2(a[1], a[0]))
    turn = (np.degrees(np.arctan2(b[1], b[0])) - start + 180) % 360 - 180
    turn += np.copysign(10, turn)
    length_a, length_b = np.hypot(*a), np.hypot(*b)
    triangle = np.array([(0, 0), a, _at(length_b, start + np.clip(turn, -90, 90))])
    radius = np.hypot(*(a - b)) + abs(length_a - length_b)
    sector = np.vstack([(0, 0), _at(radius, start + np.linspace(0, turn, 40))])

    corners = np.vstack([triangle, sector, b])
    plane = _square(corners.min(axis=0), corners.max(axis=0))
    plane.polygon(sector, HEAT[1]).polygon(triangle, PROMPT)
    _vector(plane, a, EXEMPLAR, "a")
    _vector(plane, b, "white", "b")
    return {"Triangle (green) and sector (purple)": plane.image}


def triangle_and_sector(a: np.ndarray, b: np.ndarray) -> Image.Image:
    return side_by_side(_shapes(a, b))


def _accept_region(a: np.ndarray, metric: Metric, threshold: float, height: int = 380) -> Plane:
    def is_accepted(points: np.ndarray) -> np.ndarray:
        scores = metric.nearest(points.astype(np.float32), a[None].astype(np.float32))
        return metric.accepts(scores, threshold)

    plane = _square(np.full(2, -REACH), np.full(2, REACH), height).region(is_accepted, ACCEPTED)
    return _vector(plane, a, EXEMPLAR, "a")


def accept_regions(a: np.ndarray) -> Image.Image:
    """For each metric, all the vectors that it accepts as being like a."""
    panels = {}
    for name in ("dot", "cosine", "l2", "ts-ss", "ts-ss-printed"):
        metric, threshold = METRICS[name], PLANE_THRESHOLDS[name][1]
        side = "at most" if metric.is_distance else "at least"
        panels[f"{name}: {side} {threshold:g}"] = _accept_region(a, metric, threshold, 296).image
    return side_by_side(panels, 3)


def plane_lab(metric: Callable | None = None) -> Lab:
    """Two vectors, a metric and a threshold. A `metric` of the reader's comes first in the menu."""
    metrics = _metrics(metric)
    choice = menu("metric", list(metrics))

    def ends() -> Ends:
        chosen = metrics[choice.value]
        if choice.value in PLANE_THRESHOLDS:
            return chosen.is_distance, *PLANE_THRESHOLDS[choice.value]
        points = np.random.default_rng(0).uniform(-REACH, REACH, (4000, 2))
        scores = chosen.nearest(points, _at(LENGTH_OF_A, ANGLE_OF_A)[None])
        low, usual, high = np.quantile(scores, PLANE_SHARES)
        return chosen.is_distance, low, usual, high

    def draw(
        metric: str, threshold: float, length_a: float, length_b: float, angle: int
    ) -> Image.Image:
        a, b = _at(length_a, ANGLE_OF_A), _at(length_b, ANGLE_OF_A + angle)
        score = metrics[metric].nearest(b[None], a[None])
        accepted = metrics[metric].accepts(score, threshold)
        region = _accept_region(a, metrics[metric], threshold)
        _vector(region, b, ACCEPTED if accepted else REJECTED, "b")
        title = f"{metric} = {score[0]:.3g}: b is {'accepted' if accepted else 'rejected'}"
        return side_by_side({title: region.image} | _shapes(a, b))

    return Lab(
        draw,
        metric=choice,
        threshold=ThresholdSlider(ends, choice),
        length_a=slider("length of a", LENGTH_OF_A, 0.5, REACH, 0.05),
        length_b=slider("length of b", 2.0, 0.5, REACH, 0.05),
        angle=slider("angle between", 30, -180, 180),
    )


def _histograms(scores: np.ndarray, positive: np.ndarray, threshold: float, name: str) -> Plane:
    edges = np.histogram_bin_edges(scores, 30)
    heights = [np.histogram(scores[group], edges)[0] for group in (~positive, positive)]
    top = 1.05 * np.max(heights)
    plane = Plane((edges[0], 0), (edges[-1], top), (name, "prompts"))
    for height, colour in zip(heights, (REJECTED, ACCEPTED), strict=True):
        steps = np.stack([edges.repeat(2), np.pad(height.repeat(2), 1)], axis=1)
        plane.polygon(steps, colour)
    return plane.line([(threshold, 0), (threshold, top)])


def threshold_lab(example: Example, metric: Callable | None = None) -> Lab:
    """Histograms of labelled tokens' scores, and the prompts that a threshold accepts."""
    metrics, data = _metrics(metric), labelled(example)
    scores = {name: each.nearest(*data.vectors("token")) for name, each in metrics.items()}
    areas = {
        name: auc(-scores[name] if each.is_distance else scores[name], data.positive)
        for name, each in metrics.items()
    }
    choice = menu("metric", list(metrics))

    def ends() -> Ends:
        is_distance = metrics[choice.value].is_distance
        below = FIRST_SHARE if is_distance else 1 - FIRST_SHARE
        low, usual, high = np.quantile(scores[choice.value], [0, below, 1]).tolist()
        return is_distance, low, usual, high

    def draw(metric: str, threshold: float) -> Image.Image:
        accepted = metrics[metric].accepts(scores[metric], threshold)
        if metrics[metric].is_distance and min(scores[metric].min(), threshold) > 0:
            logs = np.log10(scores[metric])
            plane = _histograms(logs, data.positive, np.log10(threshold), f"log10 of {metric}")
        else:
            plane = _histograms(scores[metric], data.positive, threshold, metric)
        hits, mistakes = accepted & data.positive, accepted & ~data.positive
        canvas = Canvas(example.scene).masks(data.exemplars.masks, EXEMPLAR)
        canvas.dots(data.candidates.prompt[hits, :2], ACCEPTED, 4)
        canvas.dots(data.candidates.prompt[mistakes, :2], REJECTED, 4)
        title = f"Accepts {hits.sum()}/{data.positive.sum()} positives, {mistakes.sum()} negatives"
        return side_by_side({f"AUC {areas[metric]:.2f}": plane.image, title: canvas.image})

    note = legend("exemplar", "positive", "negative")
    return Lab(draw, note, metric=choice, threshold=ThresholdSlider(ends, choice))
