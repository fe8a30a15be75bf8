"""transformers' frozen models, loaded once and run on our device. Importing this loads PyTorch."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file
from transformers.utils import logging

from helpers.networks.devices import pick_device
from helpers.networks.hub import model_file

IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def load_pretrained(architecture: str, model: str) -> Any:
    return _load(getattr(transformers, architecture), model, pick_device())


@lru_cache(maxsize=2)
def _load(architecture: Any, model: str, device: torch.device) -> Any:
    weights = load_file(model_file(model, "model.safetensors"))
    config = architecture.config_class.from_json_file(model_file(model, "config.json"))
    with no_progress_bars():
        return architecture.from_pretrained(None, config=config, state_dict=weights).to(device)


@contextmanager
def no_progress_bars() -> Iterator[None]:
    """transformers' bars for instant jobs would stay in the notebook."""
    with ExitStack() as afterwards:
        if logging.is_progress_bar_enabled():
            logging.disable_progress_bar()
            afterwards.callback(logging.enable_progress_bar)
        yield


def normalised(
    photo: Image.Image, statistics: tuple[tuple[float, ...], ...] = IMAGENET
) -> torch.Tensor:
    """The photo as (3, height, width), less each channel's mean and over its deviation."""
    mean, deviation = statistics
    pixels = (np.asarray(photo) / 255 - mean) / deviation
    return torch.tensor(pixels, dtype=torch.float32).permute(2, 0, 1)
