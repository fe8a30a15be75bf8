"""Notebook 01's labs: SAM's masks, tokens and attention."""

import numpy as np
from PIL import Image

from helpers.classroom.controls import TOKENS, menu, slider
from helpers.classroom.lab import Lab
from helpers.classroom.labels import principal_components
from helpers.drawing.canvas import PANEL, Canvas
from helpers.drawing.sheets import TITLE_HEIGHT, side_by_side
from helpers.drawing.style import ACCEPTED, PROMPT
from helpers.sam.scene import Scene
from helpers.tokens.prior import similarity_map


def embedding_colours(scene: Scene, size: tuple[int, int] = PANEL) -> Image.Image:
    """The embedding's three strongest directions as red, green and blue."""
    along = principal_components(scene.embedding.reshape(-1, 256), 3).reshape(*scene.grid, 3)
    levels = (along - along.min(axis=(0, 1))) / np.ptp(along, axis=(0, 1))
    return Image.fromarray((255 * levels).astype(np.uint8)).resize(
        Canvas(scene, size).image.size, Image.Resampling.NEAREST
    )


def embedding_picture(scene: Scene) -> Image.Image:
    return side_by_side(
        {"The photo": Canvas(scene).image, "Its embedding, as colours": embedding_colours(scene)}
    )


def prompt_lab(scene: Scene, cell: int) -> Lab:
    """A prompt's mask, and how like its token is to that of a prompt at every other cell."""
    rows, columns = scene.prepare().grid
    tokens = (
        scene.decode_cells(np.arange(rows * columns))
        .tokens.astype(np.float32)
        .reshape(rows, columns, 5, 256)
    )

    def draw(column: int, row: int, token: int) -> Image.Image:
        here, mask = np.array([row * columns + column]), max(token - 1, 0)
        decoded, place = scene.decode_cells(here), scene.cell_centres[here]
        likeness = similarity_map(tokens[:, :, token], tokens[row, column, token])
        found = Canvas(scene).masks(decoded.masks[:, mask], ACCEPTED, 0.5).dots(place, PROMPT, 5)
        alike = Canvas(scene).heat(likeness - likeness.min()).dots(place, PROMPT, 5)
        return side_by_side(
            {
                f"Mask {mask}, predicted quality {decoded.quality[0, mask]:.2f}": found.image,
                f"Token cosine: {likeness.min():.2f} (black) to 1 (white)": alike.image,
            }
        )

    def aim(x: float, y: float) -> dict[str, int]:
        width, height = Canvas(scene).image.size
        return (
            {"column": int(x / width * columns), "row": int((y - TITLE_HEIGHT) / height * rows)}
            if x < width
            else {}
        )

    place = {
        "column": slider("column", int(cell % columns), 0, columns - 1),
        "row": slider("row", int(cell // columns), 0, rows - 1),
    }
    return Lab(draw, "or click on the left picture", **place, token=menu("token", TOKENS)).on_click(
        aim
    )


def attention_lab(scene: Scene, cells: np.ndarray, attention: np.ndarray) -> Lab:
    """Replays attention maps (len(cells), 5, rows, columns) that the notebook has computed."""

    def draw(prompt: int, token: int) -> Image.Image:
        place, mask = scene.cell_centres[cells[[prompt]]], max(token - 1, 0)
        looks = Canvas(scene).heat(np.sqrt(attention[prompt, token])).dots(place, PROMPT, 5)
        found = (
            Canvas(scene)
            .masks(scene.decode_cells(cells[[prompt]]).masks[:, mask], ACCEPTED, 0.5)
            .dots(place, PROMPT, 5)
        )
        return side_by_side(
            {f"Where token {token} looks (square root)": looks.image, f"Mask {mask}": found.image}
        )

    scene.decode_cells(cells)
    return Lab(
        draw,
        prompt=slider("prompt", len(cells) // 2, 0, len(cells) - 1),
        token=menu("token", TOKENS),
    )
