"""`python -m helpers bench`: our speed beside the stock library's, from an empty cache."""

import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import psutil

from helpers.benchmarks.clock import timed
from helpers.benchmarks.sliders import time_lab
from helpers.benchmarks.stock import time_stock
from helpers.classroom.count_lab import count_lab
from helpers.counting import count
from helpers.networks import cache, devices
from helpers.networks.dino import load_dino
from helpers.sam import network
from helpers.sam.models import resolve_model
from helpers.sam.scene import Scene
from helpers.samples import Example

PAPER_PROMPTS = 1438  # the mean in the paper's Table 4

# What is measured, its unit, and its target: at least for a speed-up, at most for the rest.
ROWS = {
    "first gain": ("A first count, against the stock encoder and 1,438 prompts", "×", 8),
    "prepare gain": ("`prepare()`, against the stock encoder and every cell", "×", 4),
    "replay gain": (
        "New settings on a prepared scene, against the first row's yardstick",
        "×",
        1000,
    ),
    "slider": ("Slider move to finished picture, 95th percentile", " ms", 100),
    "memory": ("Peak memory", " GB", 3),
    "disk": ("A prepared scene on disk", " MB", 30),
    "first": ("A first count", " s", None),
    "prompts": ("Prompts in that count", "", None),
    "prepare": ("`prepare()`", " s", None),
    "replay": ("New settings on a prepared scene", " ms", None),
    "paper replay": ('The same with `preset="paper"`', " ms", None),
    "encoder": ("Our encoder", " s", None),
    "stock encoder": ("Stock encoder", " s", None),
    "prompt": ("Our decoder, a prompt, with measuring and storing its masks", " ms", None),
    "stock prompt": ("Stock decoder, a prompt", " ms", None),
    "prompt gain": ("Speed-up per prompt", "×", None),
}


def bench_counts(examples: list[Example], stock_prompts: int) -> str:
    """A Markdown table. Each side has a process, with the same threads, and they take turns."""
    process = partial(ProcessPoolExecutor, 1, get_context("spawn"))
    rows, tiled, batch_sizes = [], [], None
    with process() as our_process, process() as stock_process:
        for number, example in enumerate(examples, 1):
            print(f"Timing {example.name} ({number} of {len(examples)})", file=sys.stderr)
            stock = stock_process.submit(
                time_stock, example.photo, stock_prompts, batch_sizes
            ).result()
            batch_sizes = batch_sizes or [int(stock["batch"])]
            ours = our_process.submit(_time_ours, example).result()
            if "tiles" in ours:
                tiled.append(
                    f"\n\n{example.name} is left out: "
                    f"its count took {ours['first']:.0f} s in {ours['tiles']} tiles."
                )
            else:
                rows.append(_compare(ours, stock))
    device = devices.pick_device()
    return (
        f"Measured here on {len(rows)} photos: {device}, {devices.pick_precision(device)}, "
        f"{psutil.cpu_count()} cores. The stock decoder ran {stock_prompts} prompts a photo "
        f"at its best batch size, {stock['batch']}, and is scaled up from those.\n\n"
        f"{_table(rows) if rows else ''}{''.join(tiled)}"
    )


def _time_ours(example: Example) -> dict[str, float]:
    network.load(*resolve_model()), load_dino()  # neither side is charged for loading weights
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(HELPERS_CACHE=f"{folder}/first", HELPERS_SHARED_CACHE="")
        first, result = timed(lambda: count(example.photo, boxes=example.boxes))
        if len(result.runs) > 1:
            return {"tiles": len(result.runs), "first": first, "prompts": result.prompts_used}
        os.environ["HELPERS_CACHE"] = f"{folder}/prepared"
        opening, scene = timed(lambda: Scene(example.photo))
        encoder, decoder = timed(lambda: scene.embedding)[0], timed(scene.prepare)[0]
        slider = time_lab(count_lab(scene, example.boxes))
        new_counts = [
            partial(count, scene, boxes=example.boxes, seed=n, temperature=0.02 * n)
            for n in range(1, 10)
        ]
        return {
            "first": first,
            "prompts": result.prompts_used,
            "prepare": opening + encoder + decoder,
            "encoder": encoder,
            "cells": len(scene.cell_centres),
            "prompt": 1000 * decoder / len(scene.cell_centres),
            "replay": 1000 * float(np.median([timed(run)[0] for run in new_counts])),
            "paper replay": 1000
            * float(np.median([timed(partial(run, preset="paper"))[0] for run in new_counts])),
            "slider": slider,
            "disk": cache.size_on_disk(scene.key) / 1e6,
            "memory": _peak_memory() / 1e9,
        }


def _compare(ours: dict[str, float], stock: dict[str, float]) -> dict[str, float]:
    paper = stock["encoder"] + PAPER_PROMPTS * stock["prompt"]
    return ours | {
        "first gain": paper / ours["first"],
        "prepare gain": (stock["encoder"] + ours["cells"] * stock["prompt"]) / ours["prepare"],
        "replay gain": 1000 * paper / ours["replay"],
        "stock encoder": stock["encoder"],
        "stock prompt": 1000 * stock["prompt"],
        "prompt gain": 1000 * stock["prompt"] / ours["prompt"],
    }


def _table(rows: list[dict[str, float]]) -> str:
    lines = ["| | Median | Worst | Target |", "|---|---|---|---|"]
    for key, (label, unit, target) in ROWS.items():
        values = [row[key] for row in rows]
        figures = [np.median(values), min(values) if unit == "×" else max(values)]
        cells = [f"{figure:,.{0 if figure >= 100 else 1}f}{unit}" for figure in figures]
        lines.append(f"| {label} | {' | '.join(cells)} | {f'{target:,}{unit}' if target else ''} |")
    return "\n".join(lines)


def _peak_memory() -> int:
    """The most bytes that this process has held."""
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
