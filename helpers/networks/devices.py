"""Where the networks run, and in which precision. Importing this loads PyTorch."""

import os
from contextlib import nullcontext
from typing import Any

import torch


def pick_device() -> torch.device:
    best = (
        "cuda"
        if torch.cuda.is_available()
        else "mps"
        if torch.backends.mps.is_available()
        else "cpu"
    )
    name = os.environ.get("HELPERS_DEVICE") or best
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(
            f"HELPERS_DEVICE={name!r} is not a device of this machine; {best!r} is."
        ) from error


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
    return (
        torch.autocast(device.type, torch.bfloat16)
        if pick_precision(device) == torch.bfloat16
        else nullcontext()
    )
