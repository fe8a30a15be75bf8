"""`python -m helpers bench --only sizes`: first counts of small, large and crowded photos."""

import os
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from helpers.counting import count
from helpers.networks.owl import embed_text
from helpers.samples.composed import composed

CASES = [
    (10, (384, 260)),
    (10, (6000, 4000)),
    (100, (1200, 900)),
    (1000, (1600, 1200)),
]  # objects, and the photo's size


def bench_sizes() -> str:
    """A Markdown table. Each count reads a JPEG, with an empty cache and the weights loaded."""
    lines = [
        "| Composed coins | Boxes | Points | Text | Then a new word |",
        "|---|---|---|---|---|",
    ]
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(HELPERS_CACHE=folder, HELPERS_SHARED_CACHE="")
        count(composed(0, 4).photo, text="coins")
        for objects, size in CASES:
            example, file, cells = composed(4, objects, size), Path(folder, "photo.jpg"), []
            example.scene.photo.save(file, quality=92)
            prompts: list[dict[str, Any]] = [
                {"boxes": example.boxes},
                {"points": np.asarray(example.points)[:3]},
                {"text": "coins"},
            ]
            for given in prompts:
                os.environ["HELPERS_CACHE"] = tempfile.mkdtemp(dir=folder)
                start, result = time.perf_counter(), count(file, **given)
                cells.append(
                    f"{time.perf_counter() - start:.1f} s: {result.count}"
                    + f" in {result.tiles} tiles" * (result.tiles > 1)
                )
            if result.tiles == 1:
                result.prepare()
                embed_text.cache_clear()
                start, result = time.perf_counter(), count(result.scene, text="silver coins")
                cells.append(f"{time.perf_counter() - start:.2f} s")
            lines.append(
                f"| {objects:,} on {np.prod(size) / 1e6:.1f} megapixels "
                f"| {' | '.join([*cells, ''][:4])} |"
            )
    return "\n".join(lines)
