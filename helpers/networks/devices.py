"""Where the networks run, and in which precision. Importing this loads PyTorch."""

import logging
import os
import warnings
from contextlib import nullcontext
from functools import cache
from typing import Any

import torch

from helpers.networks.causes import first_sentence

ROOM_NEEDED = 2e9  # bytes on a card: 1.1 GB of weights, and a batch of prompts


def pick_device() -> torch.device:
    chosen = os.environ.get("HELPERS_DEVICE")
    if chosen and (fault := _fault_of(chosen)):
        raise ValueError(f"HELPERS_DEVICE={chosen!r} cannot be used: {fault}. 'cpu' always can.")
    return torch.empty(0, device=chosen or _best_device()).device


def _best_device() -> str:
    if torch.cuda.is_available():
        return _or_else_cpu("cuda")
    if torch.backends.mps.is_available():
        return _or_else_cpu("mps")
    return "cpu"


@cache  # our own networks will fill the card, and must not then move off it
def _or_else_cpu(name: str) -> str:
    with warnings.catch_warnings(action="ignore"):  # PyTorch's own paragraph on old cards
        fault = _fault_of(name)
    if not fault and name == "cuda":
        free, _ = torch.cuda.mem_get_info()
        if free < ROOM_NEEDED:
            fault = f"only {free / 1e9:.1f} GB of its memory is free"
    if fault:
        logging.getLogger(__name__).warning(f"Using the CPU, since {name} cannot be used: {fault}.")
        return "cpu"
    return name


def _fault_of(name: str) -> str:
    """Why the device cannot compute, or "". A card that is too old holds tensors, but no more."""
    try:
        (torch.ones(1, device=name) + 1).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        return first_sentence(error)
    return ""


def pick_precision(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware computes in it: emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    name = os.environ.get("HELPERS_PRECISION") or ("bfloat16" if native else "float32")
    if name not in ("float32", "bfloat16"):
        raise ValueError(f"HELPERS_PRECISION must be 'float32' or 'bfloat16', not {name!r}.")
    return getattr(torch, name)


def mixed_precision() -> Any:
    device = pick_device()
    if pick_precision(device) == torch.bfloat16:
        return torch.autocast(device.type, torch.bfloat16)
    return nullcontext()
