"""The pictures and lab of notebook 11: the classroom CountSE, as it learns."""

import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from IPython.display import display
from PIL import Image

from helpers.classroom.controls import slider, steps
from helpers.classroom.lab import Lab, legend
from helpers.classroom.plane import Plane
from helpers.drawing.canvas import Canvas
from helpers.drawing.sheets import side_by_side
from helpers.drawing.style import ACCEPTED, PROMPT, REJECTED
from helpers.samples import Example


def loss_plot(losses: Sequence[float], epochs: int) -> Plane:
    curve = np.column_stack([np.arange(len(losses)) + 1, losses])
    plane = Plane((0, 0), (epochs + 1, 1.05 * max(losses)), ("epoch", "loss (measured here)"))
    return plane.line(curve).dots(curve, "black")


def watch(training: Iterable[dict[str, float]], epochs: int) -> list[float]:
    """Runs a training, and redraws its loss after each epoch."""
    losses, shown = [], None
    for epoch in training:
        losses.append(epoch["loss"])
        picture = loss_plot(losses, epochs).image
        shown.update(picture) if shown else (shown := display(picture, display_id=True))
    return losses


def matching_picture(
    example: Example, centres: np.ndarray, matched: np.ndarray, labels: np.ndarray
) -> Image.Image:
    """Queries (q, 2) in the photo's pixels, and a line from each `matched` one to its label."""
    canvas, scale = Canvas(example.scene, (720, 480)), example.scene.scale
    canvas.dots(centres * scale, REJECTED, 2).lines(
        np.hstack([centres[matched] * scale, labels * scale]), "white"
    )
    canvas.dots(labels * scale, "white", 6).dots(centres[matched] * scale, ACCEPTED, 4)
    return side_by_side(
        {f"{len(centres)} queries, {len(matched)} matched (blue) to labels (white)": canvas.image}
    )


def training_lab(
    example: Example,
    text: str,
    training_photos: Sequence[Example],
    weights: Sequence[float] = (0.2, 5.0, 50.0),
) -> Lab:
    """Trains once for each λ, and replays what the model said about one photo after each epoch."""
    from helpers.hosts.detect import queries  # these load PyTorch, which no other lab needs
    from helpers.hosts.head import OwlHost
    from helpers.hosts.training import train

    runs, reader, epochs = {}, OwlHost(), OwlHost.recipe.epochs
    inputs = reader.read(example.scene, text)
    for weight in weights:
        host = OwlHost(replace(OwlHost.defaults, focal_weight=weight))
        host.training_pairs = reader.training_pairs  # λ doesn't touch the inputs
        with tempfile.TemporaryDirectory() as folder:
            runs[weight] = [
                (epoch["loss"], *queries(host, inputs))
                for epoch in train(host, training_photos, Path(folder), host.recipe)
            ]

    def draw(weight: float, confidence: float, epoch: int) -> Image.Image:
        loss, centres, scores = runs[weight][epoch - 1]
        places, counted = centres * example.scene.mask_shape[::-1], scores > confidence
        canvas = (
            Canvas(example.scene)
            .dots(places[~counted & (scores > 0.1)], REJECTED, 3)
            .dots(places[counted], ACCEPTED, 6)
        )
        plot = loss_plot([figures[0] for figures in runs[weight]], epochs).dots(
            [epoch, loss], PROMPT, 8
        )
        return side_by_side(
            {
                f"Count: {counted.sum()}": canvas.image,
                f"Loss after epoch {epoch}: {loss:.2f}": plot.image,
            }
        )

    return Lab(
        draw,
        legend("", "counted", "not counted, but above 0.1"),
        weight=steps("λ", weights),
        confidence=slider("confidence", OwlHost.defaults.confidence, 0.05, 0.95, 0.01),
        epoch=slider("epoch", epochs, 1, epochs),
    )
