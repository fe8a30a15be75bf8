"""A frozen DINOv2: a vector for each of SAM's cells. PyTorch loads only on a cache miss."""

import math
from typing import Any

import numpy as np
from PIL import Image

from helpers.networks import cache
from helpers.networks.hub import RELEASES

MODEL = "facebook/dinov2-small"
PATCH, WIDTH = 14, 384
PATCHES_PER_CELL = 2 / 3  # along each side, at a third of the cost of one for each cell


def dino_features(key: str, pixels: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
    """A vector (cells, 384) for each cell of the grid, cached under the photo's `key`."""
    whole = np.dtype(("<f2", (math.prod(grid), WIDTH)))  # an entry of another size is a miss
    name = f"dino-{RELEASES[MODEL].revision[:7]}"
    stored = cache.remember(key, name, whole, lambda: _encode(pixels, grid))
    return stored.reshape(-1, WIDTH).astype(np.float32)


def load_dino() -> Any:
    from helpers.networks.pretrained import load_pretrained

    return load_pretrained("Dinov2Model", MODEL)


def _encode(pixels: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
    import torch

    from helpers.networks.devices import mixed_precision
    from helpers.networks.pretrained import normalised

    rows, columns = (math.ceil(cells * PATCHES_PER_CELL) for cells in grid)
    size = PATCH * columns, PATCH * rows
    photo = Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC)
    dino = load_dino()
    with torch.inference_mode(), mixed_precision():
        patches = dino(normalised(photo)[None].to(dino.device)).last_hidden_state[:, 1:].float()
    patches = patches.mT.reshape(1, WIDTH, rows, columns)
    cells = torch.nn.functional.interpolate(patches, grid, mode="bilinear")
    return cells[0].permute(1, 2, 0).contiguous().cpu().bfloat16().half().numpy()
