"""Counting with a trained host: keep the confident queries, and crop if there are too many."""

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
    tiles, found = (
        cover(scene.photo.size, int(np.ceil(host.tile * short_side)), host.overlap * short_side),
        [],
    )
    with progress("Counting", len(tiles), "tile") as bar:
        for tile in tiles:
            points, scores = confident(
                host, Scene(scene.photo.crop(tile.region), scene.model), text
            )
            points = points + tile.region[:2]
            # Tiles overlap, in places threefold, but each place lies in just one core.
            found.append(np.column_stack([points, scores])[tile.owns(points)])
            bar.update()
    table = np.concatenate(found)
    return table[:, :2], table[:, 2], len(tiles)


def confident(host: Host, scene: Scene, text: str) -> tuple[np.ndarray, np.ndarray]:
    points, scores = queries(host, host.read(scene, text))
    return points[scores > host.settings.confidence] * scene.photo.size, scores[
        scores > host.settings.confidence
    ]


@torch.no_grad()
def queries(host: Host, inputs: Any) -> tuple[np.ndarray, np.ndarray]:
    """Every query's centre and confidence. Training taught the host to name each object once, so no NMS follows."""
    last = host(inputs)[-1]
    return last.centres.float().cpu().numpy(), last.confidence.cpu().numpy()
