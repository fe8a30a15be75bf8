"""The pictures and labs of notebooks 09 and 10: from a word to soft exemplars."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from PIL import Image

from helpers.classroom.controls import menu, slider, word_box
from helpers.classroom.lab import Lab, legend
from helpers.classroom.plane import Plane
from helpers.countse.clustering import affinity, cluster, in_largest, laplacian
from helpers.countse.pyramid import scales_of, soft_boxes
from helpers.countse.selection import Choice, Scale, soft_exemplars, top_cells
from helpers.countse.settings import CountSESettings
from helpers.drawing.canvas import Canvas, heat_picture
from helpers.drawing.sheets import side_by_side
from helpers.drawing.style import EXEMPLAR, HEAT, PROMPT, REJECTED
from helpers.sam.scene import Scene
from helpers.samples import Example

ScalesFor = Callable[[str], list[Scale]]


def grounding_scales(scene: Scene, model: str) -> ScalesFor:
    """A function from a word to GroundingDINO's own four scales."""
    from helpers.hosts import grounding  # loads PyTorch and transformers

    return grounding.grounding_scales(scene, model)


def with_cells(
    canvas: Canvas, scale: Scale, cells: np.ndarray, colour: str, radius: float = 4
) -> Canvas:
    places = np.stack(np.divmod(cells, scale.grid[1]), axis=1) + 0.5
    return canvas.dots((places / scale.grid * canvas.scene.mask_shape)[:, ::-1], colour, radius)


def scales_picture(
    scene: Scene, scales: Sequence[Scale], choices: Sequence[Choice] = ()
) -> Image.Image:
    """Each scale's scores, from the median of all (black) to the highest, and its chosen cells."""
    scores, panels = np.concatenate([scale.scores for scale in scales]), {}
    usual = np.median(scores)
    for number, scale in enumerate(scales):
        canvas = Canvas(scene, (470, 215)).heat(
            (scale.scores - usual).reshape(scale.grid), scores.max() - usual
        )
        title = f"{number + 1}: {scale.grid[0]}x{scale.grid[1]}, top {scale.scores.max():.2f}"
        if choices:
            choice = choices[number]
            with_cells(canvas, scale, choice.top, PROMPT, 3)
            with_cells(canvas, scale, choice.top[~choice.in_cluster], REJECTED, 3)
            with_cells(canvas, scale, choice.kept, EXEMPLAR, 5)
            title += f", quota {choice.quota}"
        panels[title] = canvas.image
    return side_by_side(panels, 2)


def selection_lab(scene: Scene, scales_for: ScalesFor, words: Sequence[str]) -> Lab:
    """A word's similarity maps, the top M cells of each, and those that its quota keeps."""
    scales_for = _remembering(scales_for, words)

    def draw(word: str, top: int, exemplars: int) -> Image.Image:
        settings = CountSESettings(top, exemplars, without=("clustering",))
        return scales_picture(scene, scales_for(word), soft_exemplars(scales_for(word), settings))

    note = legend("soft exemplar (green: candidate)", "", "")
    return Lab(
        draw,
        note,
        word=word_box(words),
        top=slider("M", 15, 1, 60),
        exemplars=slider("N", 18, 4, 60),
    )


def cluster_picture(
    scene: Scene, scale: Scale, cells: np.ndarray, eigengap: float = CountSESettings.eigengap
) -> Image.Image:
    """Candidates on the photo, their affinities by cluster, and their Laplacian's eigenvalues."""
    labels, weights = cluster(scale.features[cells], eigengap), affinity(scale.features[cells])
    kept, eigenvalues = in_largest(labels), np.linalg.eigvalsh(laplacian(weights))
    canvas = with_cells(Canvas(scene, (320, 320)), scale, cells[~kept], REJECTED, 6)
    order = np.lexsort([labels, ~kept])
    matrix = heat_picture(weights[order][:, order], (300, 300))
    matrix.paste(REJECTED, (0, 290, 300, 300))
    matrix.paste(EXEMPLAR, (0, 290, round(300 * kept.mean()), 300))
    spectrum, k = np.column_stack([np.arange(len(cells)) + 1, eigenvalues]), labels.max() + 1
    plane = Plane((0, -0.1), (len(cells) + 1, 1.6), ("rank", "eigenvalue"), (320, 320))
    plane.line(spectrum[k - 1 : k + 1], HEAT[1]).dots(spectrum.clip(max=(np.inf, 1.6)), "black", 4)
    return side_by_side(
        {
            f"{kept.sum()} of {len(cells)} kept": with_cells(
                canvas, scale, cells[kept], EXEMPLAR, 6
            ).image,
            "Affinity: 0 (black) to 1": matrix,
            f"The gap says k = {k}": plane.image,
        }
    )


def with_outliers(scale: Scale, outliers: int) -> np.ndarray:
    """The top cells, the last few of them swapped for the cells that answer worst to the word."""
    return np.concatenate(
        [
            top_cells(scale.scores, CountSESettings.top - outliers),
            top_cells(-scale.scores, outliers),
        ]
    )


def cluster_lab(scene: Scene, scales_for: ScalesFor, words: Sequence[str]) -> Lab:
    scales_for = _remembering(scales_for, words)
    cluster(np.repeat(np.eye(2), 2, axis=0), 0.1)  # imports scikit-learn now, not at the first move

    def draw(word: str, scale: int, eigengap: float, outliers: int) -> Image.Image:
        chosen = scales_for(word)[scale - 1]
        return cluster_picture(scene, chosen, with_outliers(chosen, outliers), eigengap)

    return Lab(
        draw,
        legend("largest cluster", "", "filtered out"),
        word=word_box(words),
        scale=menu("scale", [1, 2, 3, 4], value=2),
        eigengap=slider("eigengap", CountSESettings.eigengap, 0, 1, 0.01),
        outliers=slider("outliers", 0, 0, 12),
    )


def soft_exemplar_sheet(*examples: Example) -> Image.Image:
    """CountSE's Figure 3: for each photo and scale, OWL-ViT's box for each soft exemplar."""
    panels = {}
    for example in examples:
        patches = example.scene.patches
        choices = soft_exemplars(scales_of(patches, example.text), CountSESettings())
        for number, boxes in enumerate(soft_boxes(patches, choices), 1):
            places = boxes * np.tile(example.scene.mask_shape[::-1], 2)
            panels[f"{example.text}, scale {number}"] = (
                Canvas(example.scene, (235, 200)).boxes(places, EXEMPLAR).image
            )
    return side_by_side(panels, 4)


def _remembering(scales_for: ScalesFor, words: Sequence[str]) -> ScalesFor:
    remembering = lru_cache(maxsize=32)(scales_for)
    for word in words:
        remembering(word)
    return remembering
