"""One progress bar for everything slow."""

import os
from typing import Any


def progress(description: str, total: int, unit: str, delay: float = 0.5) -> Any:
    """A bar that appears only if the work outlasts `delay` seconds, and clears itself afterwards."""
    from tqdm.auto import tqdm  # looks for a notebook when imported

    disable = bool(os.environ.get("TQDM_DISABLE"))  # which tqdm's notebook bar overlooks
    return tqdm(desc=description, total=total, unit=unit, delay=delay, leave=False, disable=disable)
