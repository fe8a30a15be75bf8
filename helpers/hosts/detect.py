"""Counting with a trained host: keep the confident queries, and crop if there are too many."""

import math
from typing import Any

import numpy as np
import torch

from helpers.hosts.host import Host
from helpers.improved.tiles import cover
from helpers.networks.progress import progress
from helpers.sam.scene import Scene


def detect(host: Host, scene: Scene, text: str) -> tuple[np.ndarray, np.ndarray, int]:
    """The points (n, 2) in the photo's pixels, their confidences, and how many tiles that took."""
    points, scores = confident(host, scene, text)
    if len(points) < host.crowded or "cropping" in host.settings.without:
        return points, scores, 1
    short_side = min(scene.photo.size)
    tile_side = math.ceil(host.tile * short_side)
    tiles = cover(scene.photo.size, tile_side, host.overlap * short_side)
    all_points, all_scores = [], []
    with progress("Counting", len(tiles), "tile") as bar:
        for tile in tiles:
            part = Scene(scene.photo.crop(tile.region), scene.model)
            points, scores = confident(host, part, text)
            points = points + tile.region[:2]
            # Tiles overlap, in places threefold, but each place lies in just one core.
            owned = tile.owns(points)
            all_points.append(points[owned])
            all_scores.append(scores[owned])
            bar.update()
    return np.concatenate(all_points), np.concatenate(all_scores, dtype=float), len(tiles)


def confident(host: Host, scene: Scene, text: str) -> tuple[np.ndarray, np.ndarray]:
    centres, scores = queries(host, host.read(scene, text))
    kept = scores > host.settings.confidence
    return centres[kept] * scene.photo.size, scores[kept]


@torch.no_grad()
def queries(host: Host, inputs: Any) -> tuple[np.ndarray, np.ndarray]:
    """Every query's centre and confidence. The host learned to find an object once: no NMS."""
    last = host(inputs)[-1]
    return last.centres.float().cpu().numpy(), last.confidence.cpu().numpy()
