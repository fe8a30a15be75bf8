"""DINOv2's features for each of a scene's cells, cached like SAM's."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from PIL import Image

from helpers.sam import cache, masks
from helpers.sam.scene import Scene

MODEL, PATCH, WIDTH = "facebook/dinov2-small", 14, 384
_in_memory: WeakKeyDictionary[Scene, np.ndarray] = WeakKeyDictionary()


def pool_dino(scene: Scene, packed: np.ndarray) -> np.ndarray:
    """The features (n, 384) summed under each mask."""
    coverage = masks.coverage(packed, scene.grid).reshape(len(packed), len(scene.cell_centres))
    covered = coverage.any(axis=0)
    # In float64 these sums are exact, so a mask's vector doesn't depend on which others came with it.
    return (coverage[:, covered].astype(float) @ dino_features(scene)[covered].astype(float)).astype(np.float32)


def dino_features(scene: Scene) -> np.ndarray:
    """A vector (cells, 384) for each cell."""
    if scene not in _in_memory:
        whole = np.dtype(("<f2", (len(scene.cell_centres), WIDTH)))  # an entry of another size is a miss
        stored = cache.remember(scene.key, "dino", whole, lambda: _encode(scene))
        _in_memory[scene] = stored.reshape(-1, WIDTH).astype(np.float32)
    return _in_memory[scene]


def _encode(scene: Scene) -> np.ndarray:
    import torch  # loads only when the cache lacks something

    from helpers.pretrained import mixed_precision, normalised

    rows, columns = (-(-2 * cells // 3) for cells in scene.grid)  # two patches to three cells, at a third of the cost
    photo = Image.fromarray(scene.pixels).resize((PATCH * columns, PATCH * rows), Image.Resampling.BICUBIC)
    dino = load_dino()
    with torch.inference_mode(), mixed_precision():
        patches = dino(normalised(photo)[None].to(dino.device)).last_hidden_state[:, 1:].float()
    cells = torch.nn.functional.interpolate(patches.mT.reshape(1, WIDTH, rows, columns), scene.grid, mode="bilinear")
    return cells[0].permute(1, 2, 0).contiguous().cpu().bfloat16().half().numpy()


def load_dino() -> Any:
    from helpers.pretrained import load_pretrained

    return load_pretrained("Dinov2Model", MODEL)
