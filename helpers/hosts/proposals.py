"""The classroom model's input: OWL-ViT's best boxes, described by clues that mean the same for every class."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from helpers.countse.pyramid import scales_of
from helpers.countse.selection import exemplar_tokens, soft_exemplars
from helpers.countse.settings import CountSESettings
from helpers.networks.owl import Pyramid
from helpers.tokens.metrics import cosine
from helpers.tokens.nms import shared_area

QUERIES, NEIGHBOURS, DUPLICATE = 500, 6, 0.4


@dataclass(frozen=True)
class Proposals:
    """q queries, each a patch. A head that saw the embeddings themselves would learn its few classes by heart."""

    boxes: Tensor  # (q, 4) as fractions of the photo's sides
    directions: Tensor  # (q, 512) its centred embedding at length 1, only ever compared with others
    own: Tensor  # (q, clues) about the patch itself
    to_tokens: Tensor  # (q, tokens, clues) against the text, and then each exemplar token
    neighbours: Tensor  # (q, k) the queries that overlap it most
    to_neighbours: Tensor  # (q, k, clues)


def propose(pyramid: Pyramid, text: str, settings: CountSESettings) -> Proposals:
    similarity, logits, boxes = pyramid.similarity(text), pyramid.logits(text), pyramid.boxes
    sides = np.log(boxes[:, 2:] - boxes[:, :2] + 1e-3)
    scale = np.repeat(
        np.arange(len(pyramid.grids)), [rows * columns for rows, columns in pyramid.grids]
    )
    best = pyramid.distinct(text, DUPLICATE)[:QUERIES]

    # Equation 6: the text's token, and then the exemplars'. Each of those also averages its cells' sizes and scores.
    tokens = [_against(10 * similarity[best], np.zeros_like(sides[best]), similarity.max())]
    if "exemplars" not in settings.without:
        described = pyramid.split(np.column_stack([pyramid.centred, sides, similarity]))
        for token in exemplar_tokens(described, soft_exemplars(scales_of(pyramid, text), settings)):
            likeness = cosine(pyramid.centred[best], token[None, :-3])[:, 0]
            tokens.append(
                _against(3 * likeness, sides[best] - token[-3:-1], token[-1] - similarity.max())
            )

    areas = np.exp(sides.sum(axis=1))
    shared = shared_area(boxes[best, None], boxes)  # (q, n)
    iou = shared / (areas[best, None] + areas - shared)
    own = [
        logits[best] / 3 + 2,
        (logits[best] - logits.max()) / 2,
        np.log1p(np.arange(len(best))) / 2 - 2,
        5 * (pyramid.shift[best] + 0.7),
        np.log(pyramid.gain[best] / 16),
        sides[best] + 2.5,
        sides[best] + np.log(pyramid.grids)[scale[best], ::-1],  # in patches of its own scale
        np.eye(4)[scale[best]],
        np.transpose([votes.max(axis=0) for votes in pyramid.split(iou.T)]) * 2
        - 1,  # does each scale agree?
        np.log1p((iou > DUPLICATE).sum(axis=1)) - 1,
        (boxes[best, :2] < 0.01).any(axis=1) | (boxes[best, 2:] > 0.99).any(axis=1),
    ]
    directions = pyramid.centred[best] / np.linalg.norm(
        pyramid.centred[best], axis=1, keepdims=True
    ).clip(1e-6)
    among = iou[:, best] - np.eye(len(best))
    near = np.argsort(-among * np.exp(logits[best] / 2), axis=1, kind="stable")[:, :NEIGHBOURS]
    rows, other = np.arange(len(best))[:, None], best[near]
    pairs = [
        3 * among[rows, near],
        2 * shared[rows, other] / areas[best, None],
        2 * shared[rows, other] / areas[other],
        logits[other] - logits[best, None],
        np.log(areas[other] / areas[best, None]) / 2,
        2 * np.einsum("qd,qkd->qk", directions, directions[near]),
    ]
    arrays = boxes[best], np.column_stack(own), np.stack(tokens, axis=1), np.stack(pairs, axis=2)
    box, alone, to_tokens, to_neighbours = (
        torch.tensor(array, dtype=torch.float32) for array in arrays
    )
    return Proposals(
        box, torch.tensor(directions).half(), alone, to_tokens, torch.tensor(near), to_neighbours
    )


def _against(likeness: np.ndarray, size_gap: np.ndarray, token_score: float) -> np.ndarray:
    score = np.full(len(likeness), 10 * token_score)
    return np.column_stack(
        [likeness, likeness - likeness.max(), size_gap, np.abs(size_gap).sum(axis=1), score]
    )
