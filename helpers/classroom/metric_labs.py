"""Notebook 04's pictures and labs: metrics in the plane, and on real tokens."""

import numpy as np
from PIL import Image

from helpers.classroom.controls import ThresholdSlider, menu, slider
from helpers.classroom.lab import Lab, legend
from helpers.classroom.labels import Labelled, auc
from helpers.classroom.plane import Plane
from helpers.drawing.canvas import Canvas
from helpers.drawing.sheets import side_by_side
from helpers.drawing.style import ACCEPTED, EXEMPLAR, REJECTED
from helpers.sam.scene import Scene
from helpers.tokens.metrics import METRICS

# Low, usual and high thresholds for vectors a few units long.
PLANE_THRESHOLDS = {
    "ts-ss": (0.02, 1.0, 200),
    "ts-ss-printed": (0.02, 1.0, 200),
    "cosine": (-0.9, 0.95, 0.999),
    "l2": (0.1, 1.0, 6),
    "dot": (-5.0, 7.0, 16),
}


def _at(length: float, degrees: np.ndarray | float) -> np.ndarray:
    return length * np.stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], axis=-1)


def _square(low: np.ndarray, high: np.ndarray, height: int = 380) -> Plane:
    """Equal scales on both axes, so that angles look right."""
    middle, half = (low + high) / 2, 0.58 * (high - low).max()
    return Plane(middle - half, middle + half, ("x", "y"), (height + 16, height))


def _vector(plane: Plane, tip: np.ndarray, colour: str, name: str) -> Plane:
    return plane.line(np.array([(0, 0), tip])).dots(tip, colour, 7, name)


def _triangle_and_sector(a: np.ndarray, b: np.ndarray) -> tuple[str, Image.Image]:
    """Drawn as TS-SS defines them: with b turned 10° further from a."""
    start, length_a, length_b = np.degrees(np.arctan2(a[1], a[0])), np.hypot(*a), np.hypot(*b)
    turn = (np.degrees(np.arctan2(b[1], b[0])) - start + 180) % 360 - 180
    turn += np.copysign(10, turn)
    triangle = np.array([(0, 0), a, _at(length_b, start + turn)])
    radius = np.hypot(*(a - b)) + abs(length_a - length_b)
    sector = np.vstack([(0, 0), _at(radius, start + np.linspace(0, turn, 40))])
    corners = np.vstack([triangle, sector, b])
    plane = (
        _square(corners.min(axis=0), corners.max(axis=0))
        .polygon(sector, "#8E3FA8")
        .polygon(triangle, "#009E73")
    )
    _vector(_vector(plane, a, EXEMPLAR, "a"), b, "white", "b")
    return "Triangle (green) and sector (purple)", plane.image


def triangle_and_sector(a: np.ndarray, b: np.ndarray) -> Image.Image:
    return side_by_side(dict([_triangle_and_sector(a, b)]))


def _accept_region(a: np.ndarray, name: str, threshold: float, height: int = 380) -> Plane:
    metric = METRICS[name]
    plane = _square(np.full(2, -4), np.full(2, 4), height)
    plane.region(
        lambda points: metric.accepts(
            metric.nearest(points.astype(np.float32), a[None].astype(np.float32)), threshold
        ),
        ACCEPTED,
    )
    return _vector(plane, a, EXEMPLAR, "a")


def accept_regions(a: np.ndarray) -> Image.Image:
    """For each metric, all the vectors that it accepts as being like a."""
    panels = {}
    for name in ("dot", "cosine", "l2", "ts-ss", "ts-ss-printed"):
        threshold, side = (
            PLANE_THRESHOLDS[name][1],
            "at most" if METRICS[name].is_distance else "at least",
        )
        panels[f"{name}: {side} {threshold:g}"] = _accept_region(a, name, threshold, 296).image
    return side_by_side(panels, 3)


def plane_lab() -> Lab:
    """Two vectors, a metric and a threshold."""

    def draw(
        metric: str, threshold: float, length_a: float, length_b: float, angle: int
    ) -> Image.Image:
        a, b = _at(length_a, 30), _at(length_b, 30 + angle)
        score = METRICS[metric].nearest(b[None], a[None])
        verdict, colour = (
            ("accepted", ACCEPTED)
            if METRICS[metric].accepts(score, threshold)
            else ("rejected", REJECTED)
        )
        region = _vector(_accept_region(a, metric, threshold), b, colour, "b")
        return side_by_side(
            dict(
                [
                    (f"{metric} = {score[0]:.3g}: b is {verdict}", region.image),
                    _triangle_and_sector(a, b),
                ]
            )
        )

    metric = menu("metric", list(METRICS))
    return Lab(
        draw,
        metric=metric,
        threshold=ThresholdSlider(
            lambda: (METRICS[metric.value].is_distance, *PLANE_THRESHOLDS[metric.value]), metric
        ),
        length_a=slider("length of a", 2.5, 0.5, 4, 0.05),
        length_b=slider("length of b", 3.5, 0.5, 4, 0.05),
        angle=slider("angle between", 30, -180, 180),
    )


def threshold_lab(scene: Scene, data: Labelled) -> Lab:
    """Histograms of labelled tokens' scores, and the prompts that a threshold accepts."""
    scores = {
        name: metric.nearest(data.candidates.token, data.exemplars.token)
        for name, metric in METRICS.items()
    }

    def draw(metric: str, threshold: float) -> Image.Image:
        is_distance, accepted = (
            METRICS[metric].is_distance,
            METRICS[metric].accepts(scores[metric], threshold),
        )
        values = np.append(scores[metric], threshold)
        values = np.log10(np.maximum(values, 1e-3)) if is_distance else values
        edges = np.histogram_bin_edges(values[:-1], 30)
        heights = [
            np.histogram(values[:-1][group], edges)[0] for group in (~data.positive, data.positive)
        ]
        top = 1.05 * np.max(heights)
        plane = Plane(
            (edges[0], 0),
            (edges[-1], top),
            (f"log10 of {metric}" if is_distance else metric, "prompts"),
        )
        for height, colour in zip(heights, (REJECTED, ACCEPTED), strict=True):
            plane.polygon(np.stack([edges.repeat(2), np.pad(height.repeat(2), 1)], axis=1), colour)
        plane.line([(values[-1], 0), (values[-1], top)])
        canvas = Canvas(scene).masks(data.exemplars.masks, EXEMPLAR)
        for group, colour in [(data.positive, ACCEPTED), (~data.positive, REJECTED)]:
            canvas.dots(data.candidates.prompt[accepted & group, :2], colour, 4)
        area = auc(-scores[metric] if is_distance else scores[metric], data.positive)
        hits = (accepted & data.positive).sum()
        verdicts = (
            f"Accepts {hits}/{data.positive.sum()} positives, {accepted.sum() - hits} negatives"
        )
        return side_by_side({f"AUC {area:.2f}": plane.image, verdicts: canvas.image})

    metric = menu("metric", list(METRICS))
    threshold = ThresholdSlider(
        lambda: (
            METRICS[metric.value].is_distance,
            *np.quantile(scores[metric.value], [0, 0.25, 1]).tolist(),
        ),
        metric,
    )
    return Lab(draw, legend("exemplar", "positive", "negative"), metric=metric, threshold=threshold)
