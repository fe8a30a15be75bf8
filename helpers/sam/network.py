"""The door to the network: NumPy in, NumPy out, and the device and precision behind it."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
import torch
from segment_anything.modeling import Sam
from torch import Tensor
from torch.nn import functional as F

from helpers.networks.devices import pick_device, pick_precision
from helpers.networks.progress import progress
from helpers.sam import masks
from helpers.sam.decoded import record_type
from helpers.sam.decoder import Decoder
from helpers.sam.encoder import encode
from helpers.sam.weights import load_sam


@lru_cache(maxsize=1)
def _tuned_sam(model: str, identity: str, device: torch.device, dtype: torch.dtype) -> Sam:
    """The network, kept for the next photo. `identity` tells a replaced file from the old one."""
    sam = load_sam(model)
    for block in sam.image_encoder.blocks:
        block.attn.to(dtype)
        block.mlp.to(dtype)
    return sam.to(device)


def load(model: str, identity: str) -> tuple[Sam, torch.dtype]:
    device = pick_device()
    dtype = pick_precision(device)
    return _tuned_sam(model, identity, device, dtype), dtype


@torch.inference_mode()
def embed_photo(sam: Sam, pixels: np.ndarray) -> np.ndarray:
    """RGB pixels (height, width, 3), at most 1,024 a side, to a float16 embedding (64, 64, 256)."""
    image = torch.tensor(pixels, device=sam.device).permute(2, 0, 1)[None]
    with progress("Encoding the photo", len(sam.image_encoder.blocks), "layer") as bar:
        return encode(sam.image_encoder, sam.preprocess(image), bar.update).half().cpu().numpy()


class PromptDecoder:
    """Turns prompts into the records of `record_type`, for one embedding."""

    @torch.inference_mode()
    def __init__(
        self,
        sam: Sam,
        dtype: torch.dtype,
        embedding: np.ndarray,
        grid: tuple[int, int],
        mask_shape: tuple[int, int],
    ) -> None:
        cells = torch.tensor(embedding, device=sam.device).float()
        self.prompt_encoder, self.decoder = sam.prompt_encoder, Decoder(sam, cells, dtype)
        self.device, self.grid, self.mask_shape = sam.device, grid, mask_shape
        self.photo_cells = cells[: grid[0], : grid[1]].flatten(0, 1)

    @torch.inference_mode()
    def __call__(self, prompts: np.ndarray, advance: Callable[[int], object]) -> np.ndarray:
        """Decode prompts (n, 4) given in mask pixels, telling `advance` how many more are done."""
        # The last bits of a product depend on its shape, so every batch is filled to the same size.
        size = 8 if self.device.type == "cpu" else 64
        filled = math.ceil(len(prompts) / size) * size
        records = np.zeros(filled, record_type(self.mask_shape[0]))
        records["prompt"] = np.resize(prompts, (filled, 4))
        for start in range(0, filled, size):
            self._fill(records[start : start + size])
            advance(min(size, len(prompts) - start))
        return records[: len(prompts)]

    def _fill(self, batch: np.ndarray) -> None:
        """Fills in the records of a batch, given their prompts."""
        height, width = self.mask_shape
        rows, columns = math.ceil(height / masks.CELL), math.ceil(width / masks.CELL)
        tokens, quality, logits = self.decoder(self._embed(batch["prompt"]), rows, columns)
        logits = logits[..., :height, :width]
        inside = logits > 0
        batch["masks"] = masks.pack(inside.cpu().numpy())
        fields = {"tokens": tokens, "quality": quality, **self._measure(logits, inside.float())}
        for name, values in fields.items():
            values = values.cpu()
            if name in ("tokens", "pooled"):
                # Vectors keep eight significant bits, which compress to three quarters of the size.
                values = values.bfloat16().float()
            batch[name] = values

    def _embed(self, prompts: np.ndarray) -> Tensor:
        """Two tokens (n, 2, 256) for each prompt: a box's corners, or a point and SAM's padding."""
        pixels = torch.tensor(prompts.copy(), device=self.device) * 4
        corners = pixels - 0.5  # SAM adds half a pixel
        labels = torch.ones(len(corners), 1, device=self.device)
        as_points, _ = self.prompt_encoder((corners[:, None, :2], labels), None, None)
        as_boxes, _ = self.prompt_encoder(None, corners, None)
        is_point = (corners[:, :2] == corners[:, 2:]).all(1)
        return torch.where(is_point[:, None, None], as_points, as_boxes)

    def _measure(self, logits: Tensor, inside: Tensor) -> dict[str, Tensor]:
        x, x0, x1 = _extent(inside.sum(-2))
        y, y0, y1 = _extent(inside.sum(-1))
        coverage = F.avg_pool2d(inside, masks.CELL, ceil_mode=True)
        coverage = coverage[..., : self.grid[0], : self.grid[1]].flatten(2)
        strict, loose = ((logits > cut).sum((-2, -1), dtype=torch.float32) for cut in (1, -1))
        return {
            "stability": strict / loose.clamp(min=1),
            "area": inside.sum((-2, -1)),
            "centre": torch.stack([x, y], -1),
            "box": torch.stack([x0, y0, x1, y1], -1),
            "pooled": coverage @ self.photo_cells / coverage.sum(-1, keepdim=True).clamp(min=1e-6),
        }


def _extent(profile: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The mean, start and end of masks along one axis, from their pixel counts along it."""
    places = torch.arange(profile.shape[-1], device=profile.device)
    mean = (profile * (places + 0.5)).sum(-1) / profile.sum(-1).clamp(min=1)
    end = torch.where(profile > 0, places + 1, 0).amax(-1)
    return mean, torch.where(profile > 0, places, end[..., None]).amin(-1), end
