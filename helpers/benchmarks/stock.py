"""Time the stock segment-anything library, as the yardstick for `bench`."""

import time
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import torch
from segment_anything import SamPredictor

from helpers.files.photos import PhotoSource
from helpers.networks.devices import pick_device
from helpers.sam.models import resolve_model
from helpers.sam.scene import Scene
from helpers.sam.weights import load_sam


@cache
def _predictor() -> SamPredictor:
    return SamPredictor(load_sam(resolve_model()[0]).to(pick_device()))


@torch.inference_mode()
def time_stock(photo: PhotoSource, prompts: int, batch_sizes: list[int] | None) -> dict[str, float]:
    """Seconds for the encoder, and for one prompt at the fastest of these batch sizes.

    Masks stay at 256×256, as ours do: the library is not charged for enlarging them.
    """
    scene, predictor = Scene(photo), _predictor()
    sam = predictor.model
    encoder = _seconds(lambda: predictor.set_image(np.array(scene.photo)) or predictor.features)
    points = torch.tensor(
        np.random.default_rng(0).choice(scene.cell_centres * 4, prompts), device=sam.device
    )

    def decode(points: torch.Tensor, batch_size: int) -> torch.Tensor:
        for batch in points[:, None].split(batch_size):
            sparse, dense = sam.prompt_encoder((batch, torch.ones_like(batch[..., 0])), None, None)
            _, quality = sam.mask_decoder(
                predictor.features, sam.prompt_encoder.get_dense_pe(), sparse, dense, True
            )
        return quality

    times = {}
    for size in batch_sizes or ([1, 2, 4, 8, 16] if sam.device.type == "cpu" else [8, 16, 32, 64]):
        decode(points[:size], size)  # warms up
        times[size] = _seconds(partial(decode, points, size)) / prompts
    best = min(times, key=times.__getitem__)
    return {"encoder": encoder, "prompt": times[best], "batch": best}


def _seconds(work: Callable[[], torch.Tensor]) -> float:
    start = time.perf_counter()
    work().cpu()  # waits for a GPU to finish
    return time.perf_counter() - start
