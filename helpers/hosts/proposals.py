"""The classroom model's input: OWL-ViT's best boxes, and clues that mean the same for any class.

Each clue is shifted and scaled to about unit size. Checkpoints rely on their values and order.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from helpers.countse.pyramid import scales_of
from helpers.countse.selection import exemplar_tokens, soft_exemplars
from helpers.countse.settings import SCALES, CountSESettings
from helpers.networks.owl import Pyramid
from helpers.tokens.metrics import cosine
from helpers.tokens.nms import shared_area

QUERIES, NEIGHBOURS = 500, 6
DUPLICATE = 0.4  # the IoU above which two boxes are taken for one object
BORDER = 0.01  # a box this near the photo's edge may be cut by it
LEAST_SIDE = 1e-3  # keeps the logarithm of an empty box finite
OWN_CLUES, TOKEN_CLUES, NEIGHBOUR_CLUES = 19, 6, 6  # columns: a clue may have several


@dataclass(frozen=True)
class Proposals:
    """q queries, each a patch. A head that saw embeddings would learn its few classes by heart."""

    boxes: Tensor  # (q, 4) as fractions of the photo's sides
    directions: Tensor  # (q, 512) its centred embedding at length 1, only ever compared with others
    own: Tensor  # (q, clues) about the patch itself
    to_tokens: Tensor  # (q, tokens, clues) against the text, and then each exemplar token
    neighbours: Tensor  # (q, k) the queries that overlap it most
    to_neighbours: Tensor  # (q, k, clues)


@dataclass(frozen=True)
class _Patches:
    """What the clues are made from: all n patches, of which q are queries."""

    queries: np.ndarray  # (q,) their numbers, best first
    logits: np.ndarray  # (n,)
    log_sides: np.ndarray  # (n, 2) of the box's width and height
    areas: np.ndarray  # (n,)
    shared: np.ndarray  # (q, n) the area that two boxes have in common
    iou: np.ndarray  # (q, n)


def propose(pyramid: Pyramid, text: str, settings: CountSESettings) -> Proposals:
    patches = _measure(pyramid, text)
    centred = pyramid.centred[patches.queries]
    directions = centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-6)
    neighbours, to_neighbours = _neighbour_clues(patches, directions)
    return Proposals(
        boxes=torch.tensor(pyramid.boxes[patches.queries]).float(),
        directions=torch.tensor(directions).half(),
        own=torch.tensor(_own_clues(pyramid, patches)).float(),
        to_tokens=torch.tensor(_token_clues(pyramid, patches, text, settings)).float(),
        neighbours=torch.tensor(neighbours),
        to_neighbours=torch.tensor(to_neighbours).float(),
    )


def _measure(pyramid: Pyramid, text: str) -> _Patches:
    boxes = pyramid.boxes
    queries = pyramid.distinct(text, DUPLICATE)[:QUERIES]
    log_sides = np.log(boxes[:, 2:] - boxes[:, :2] + LEAST_SIDE)
    areas = np.exp(log_sides.sum(axis=1))
    shared = shared_area(boxes[queries, None], boxes)
    iou = shared / (areas[queries, None] + areas - shared)
    return _Patches(queries, pyramid.logits(text), log_sides, areas, shared, iou)


def _own_clues(pyramid: Pyramid, patches: _Patches) -> np.ndarray:
    """(q, OWN_CLUES)."""
    queries = patches.queries
    boxes, log_sides = pyramid.boxes[queries], patches.log_sides[queries]
    logits = patches.logits[queries]
    patches_per_scale = [rows * columns for rows, columns in pyramid.grids]
    scale = np.repeat(np.arange(SCALES), patches_per_scale)[queries]
    log_columns_and_rows = np.log(pyramid.grids)[scale, ::-1]
    best_iou_by_scale = np.transpose([iou.max(axis=0) for iou in pyramid.split(patches.iou.T)])
    near_border = np.hstack([boxes[:, :2] < BORDER, boxes[:, 2:] > 1 - BORDER])
    clues = {
        "logit": logits / 3 + 2,
        "logit, less the photo's best": (logits - patches.logits.max()) / 2,
        "rank": np.log1p(np.arange(len(queries))) / 2 - 2,
        "OWL-ViT's shift of the logit": 5 * (pyramid.shift[queries] + 0.7),
        "OWL-ViT's gain on the logit": np.log(pyramid.gain[queries] / 16),
        "width and height, in photos": log_sides + 2.5,
        "width and height, in patches of its scale": log_sides + log_columns_and_rows,
        "its scale, one-hot": np.eye(SCALES)[scale],
        "how well each scale agrees on the box": best_iou_by_scale * 2 - 1,
        "number of duplicates": np.log1p((patches.iou > DUPLICATE).sum(axis=1)) - 1,
        "touches the border": near_border.any(axis=1),
    }
    return np.column_stack(list(clues.values()))


def _token_clues(
    pyramid: Pyramid, patches: _Patches, text: str, settings: CountSESettings
) -> np.ndarray:
    """Equation 6: against the text's token, and then the exemplars'. (q, tokens, TOKEN_CLUES)."""
    queries, similarity = patches.queries, pyramid.similarity(text)
    log_sides = patches.log_sides[queries]
    no_size_gap = np.zeros_like(log_sides)
    tokens = [_against(10 * similarity[queries], no_size_gap, similarity.max())]
    if "exemplars" not in settings.without:
        # An exemplar token also averages its cells' sizes and scores.
        maps = pyramid.split(np.column_stack([pyramid.centred, patches.log_sides, similarity]))
        choices = soft_exemplars(scales_of(pyramid, text), settings)
        for token in exemplar_tokens(maps, choices):
            embedding, token_sides, score = token[:-3], token[-3:-1], token[-1]
            likeness = cosine(pyramid.centred[queries], embedding[None])[:, 0]
            tokens.append(_against(3 * likeness, log_sides - token_sides, score - similarity.max()))
    return np.stack(tokens, axis=1)


def _against(likeness: np.ndarray, size_gap: np.ndarray, token_score: float) -> np.ndarray:
    clues = {
        "likeness": likeness,
        "likeness, less the best query's": likeness - likeness.max(),
        "gap in width and height": size_gap,
        "whole gap in size": np.abs(size_gap).sum(axis=1),
        "the token's own score": np.full(len(likeness), 10 * token_score),
    }
    return np.column_stack(list(clues.values()))


def _neighbour_clues(patches: _Patches, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each query's rivals (q, k), which overlap it and score well, and clues (q, k, clues)."""
    queries = patches.queries
    logits, areas = patches.logits[queries], patches.areas[queries]
    iou = patches.iou[:, queries] - np.eye(len(queries))  # none is its own neighbour
    rivalry = iou * np.exp(logits / 2)
    neighbours = np.argsort(-rivalry, axis=1, kind="stable")[:, :NEIGHBOURS]
    shared = np.take_along_axis(patches.shared[:, queries], neighbours, axis=1)
    clues = {
        "IoU": 3 * np.take_along_axis(iou, neighbours, axis=1),
        "share of the query that is covered": 2 * shared / areas[:, None],
        "share of the neighbour that is covered": 2 * shared / areas[neighbours],
        "the neighbour's lead in logit": logits[neighbours] - logits[:, None],
        "ratio of areas": np.log(areas[neighbours] / areas[:, None]) / 2,
        "cosine": 2 * np.einsum("qd,qkd->qk", directions, directions[neighbours]),
    }
    return neighbours, np.stack(list(clues.values()), axis=2)
