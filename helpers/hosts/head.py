"""The classroom host: a small head on a frozen OWL-ViT, which learns on a laptop in a minute."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional as F

from helpers.countse.loss import Prediction
from helpers.countse.settings import SCALES, CountSESettings
from helpers.hosts.host import Host, Recipe
from helpers.hosts.proposals import (
    LEAST_SIDE,
    NEIGHBOUR_CLUES,
    OWN_CLUES,
    TOKEN_CLUES,
    Proposals,
    propose,
)
from helpers.sam.scene import Scene
from helpers.samples import Example

WIDTH, LAYERS = 32, 2
FIND_CLUES = 6  # the columns that `_against_finds` adds to the typical find
START_LOGIT = -2  # an untrained head says no, which is right for most queries


class Attention(nn.Module):
    """Each query attends to a few sources. Clues about a pair set its weight and its message."""

    def __init__(self, clues: int) -> None:
        super().__init__()
        self.pair = nn.Linear(clues, WIDTH)
        self.query = nn.Linear(WIDTH, WIDTH)
        self.weight = nn.Linear(WIDTH, 1)
        self.out = nn.Sequential(nn.Linear(2 * WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH))

    def forward(self, queries: Tensor, sources: Tensor, clues: Tensor) -> Tensor:
        """queries (q, d); sources (k, d) or (q, k, d); clues (q, k, c)."""
        messages = (self.query(queries)[:, None] + sources + self.pair(clues)).relu()
        attention = self.weight(messages)[..., 0].softmax(dim=1)  # (q, k)
        heard = (attention[..., None] * messages).sum(dim=1)
        return queries + self.out(torch.cat([queries, heard], dim=1))


def _against_finds(
    queries: Tensor, directions: Tensor, boxes: Tensor, confidence: Tensor
) -> Tensor:
    """What the confident queries are like, how many they are, and how each query differs from them.

    The result is (q, d + FIND_CLUES).
    """
    sure = confidence.clamp(min=1e-4) ** 3  # (q,) how much each counts as a find
    typical_find = sure @ queries / sure.sum()
    number_of_finds = sure.sum()[None].log1p()
    summary = torch.cat([typical_find, number_of_finds]).expand(len(queries), -1)

    surest = sure**2 / (sure**2).sum()  # (q,) adds up to 1
    log_sides = (boxes[:, 2:] - boxes[:, :2] + LEAST_SIDE).log()
    likeness = 3 * directions @ F.normalize(surest @ directions, dim=0)
    size_gap = log_sides - surest @ log_sides
    likeness_gap = likeness - surest @ likeness
    whole_size_gap = size_gap.abs().sum(dim=1)
    return torch.column_stack([summary, likeness, likeness_gap, size_gap, whole_size_gap])


class OwlHost(Host):
    name = "owl-vit"
    recipe = Recipe(epochs=30, learning_rate=5e-3, weight_decay=0.05, clip=1.0, drop_every=24)
    defaults = CountSESettings(confidence=0.45)
    unit = 1 / 12
    crowded = 150
    tile = 0.6
    overlap = 0.1

    def __init__(self, settings: CountSESettings = defaults, seed: int = 0) -> None:
        super().__init__(settings)
        self.training_pairs: dict[Example, tuple[Proposals, np.ndarray]] = {}
        with torch.random.fork_rng([]):  # counting must not reseed the user's own PyTorch
            torch.default_generator.manual_seed(seed)
            self._build()

    def _build(self) -> None:
        self.describe = nn.Linear(OWN_CLUES, WIDTH)
        # Tells the text's token and each scale's apart.
        self.tokens = nn.Parameter(0.3 * torch.randn(1 + SCALES, WIDTH))
        self.to_tokens = Attention(TOKEN_CLUES)
        self.to_neighbours = nn.ModuleList(Attention(NEIGHBOUR_CLUES) for _ in range(LAYERS))
        self.as_source = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(LAYERS))
        self.from_finds = nn.ModuleList(nn.Linear(WIDTH + FIND_CLUES, WIDTH) for _ in range(LAYERS))
        self.verdict = nn.Linear(WIDTH, 3)  # a logit, and a place x, y

    def forward(self, proposals: Proposals) -> list[Prediction]:
        given = Proposals(*(part.to(self.tokens.device) for part in vars(proposals).values()))
        directions = given.directions.float()
        tokens = self.tokens[: given.to_tokens.shape[1]]  # without exemplars, the text's alone
        queries = self.to_tokens(self.describe(given.own), tokens, given.to_tokens)
        layers = [self._predict(queries, given.boxes)]
        for layer in range(LAYERS):
            confidence = layers[-1].confidence.detach()
            finds = _against_finds(queries, directions, given.boxes, confidence)
            queries = queries + self.from_finds[layer](finds)
            sources = self.as_source[layer](queries)
            # Unlike plain indexing, this has a gradient that a CPU repeats to the last bit.
            neighbours = sources.index_select(0, given.neighbours.ravel())
            neighbours = neighbours.view(*given.neighbours.shape, WIDTH)
            queries = self.to_neighbours[layer](queries, neighbours, given.to_neighbours)
            layers.append(self._predict(queries, given.boxes))
        return layers

    def _predict(self, queries: Tensor, boxes: Tensor) -> Prediction:
        verdict = self.verdict(queries)
        place = (verdict[:, 1:] / 10).sigmoid()  # within its box
        centres = boxes[:, :2] + place * (boxes[:, 2:] - boxes[:, :2])
        named = boxes.new_ones(1, dtype=torch.bool)  # the one logit is the name's
        return Prediction(verdict[:, :1] + START_LOGIT, centres, named)

    def read(self, scene: Scene, text: str) -> Proposals:
        return propose(scene.patches, text, self.settings)

    def training_pair(
        self, example: Example, names: Sequence[str], rng: np.random.Generator
    ) -> tuple[Proposals, np.ndarray]:
        if example not in self.training_pairs:  # nothing before the head learns, so once is enough
            scene = Scene(example.photo)
            points = example.fractions(scene.photo.size)
            self.training_pairs[example] = self.read(scene, example.text), points
        return self.training_pairs[example]

    @classmethod
    def untrained(cls, settings: CountSESettings, seed: int, weights: str | None = None) -> Self:
        if weights:
            raise ValueError("The classroom host takes no weights: it always stands on OWL-ViT.")
        return cls(settings, seed)

    @classmethod
    def load(cls, source: Path, settings: CountSESettings) -> Self:
        host = cls(settings)
        host.load_state_dict(load_file(source / "model.safetensors"))
        return host

    def save(self, folder: Path) -> None:
        save_file(self.state_dict(), folder / "model.safetensors")
