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
from helpers.hosts.proposals import Proposals, propose
from helpers.sam.scene import Scene
from helpers.samples import Example

WIDTH, LAYERS = 32, 2


class Attention(nn.Module):
    """Each query attends to a few sources. Clues about a pair set both its weight and its message."""

    def __init__(self, clues: int) -> None:
        super().__init__()
        self.pair, self.query, self.weight = (
            nn.Linear(clues, WIDTH),
            nn.Linear(WIDTH, WIDTH),
            nn.Linear(WIDTH, 1),
        )
        self.out = nn.Sequential(nn.Linear(2 * WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH))

    def forward(self, queries: Tensor, sources: Tensor, clues: Tensor) -> Tensor:
        """queries (q, d); sources (k, d) or (q, k, d); clues (q, k, c)."""
        messages = (self.query(queries)[:, None] + sources + self.pair(clues)).relu()
        heard = (self.weight(messages)[..., 0].softmax(dim=1)[..., None] * messages).sum(dim=1)
        return queries + self.out(torch.cat([queries, heard], dim=1))


def _against_finds(
    queries: Tensor, directions: Tensor, boxes: Tensor, confidence: Tensor
) -> Tensor:
    """For each query (q, d + 6): what the confident ones are like, how many they are, and how it differs from them."""
    sure = confidence.clamp(min=1e-4) ** 3
    photo = torch.cat([sure @ queries / sure.sum(), sure.sum()[None].log1p()]).expand(
        len(queries), -1
    )
    surest, sides = sure**2 / (sure**2).sum(), (boxes[:, 2:] - boxes[:, :2] + 1e-3).log()
    likeness, size_gap = (
        3 * directions @ F.normalize(surest @ directions, dim=0),
        sides - surest @ sides,
    )
    return torch.column_stack(
        [photo, likeness, likeness - surest @ likeness, size_gap, size_gap.abs().sum(dim=1)]
    )


class OwlHost(Host):
    name = "owl-vit"
    recipe = Recipe(epochs=30, learning_rate=5e-3, weight_decay=0.05, clip=1.0, drop_every=24)
    defaults = CountSESettings(confidence=0.45)
    unit = 1 / 12
    crowded, tile, overlap = 150, 0.6, 0.1

    def __init__(self, settings: CountSESettings = defaults, seed: int = 0) -> None:
        super().__init__(settings)
        self.lessons: dict[Example, tuple[Proposals, np.ndarray]] = {}
        with torch.random.fork_rng([]):  # counting must not reseed the user's own PyTorch
            torch.default_generator.manual_seed(seed)
            self._build()

    def _build(self) -> None:
        self.describe = nn.Linear(19, WIDTH)
        self.tokens = nn.Parameter(
            0.3 * torch.randn(1 + SCALES, WIDTH)
        )  # tells the text and the scales apart
        self.to_tokens = Attention(6)
        self.to_neighbours = nn.ModuleList(Attention(6) for _ in range(LAYERS))
        self.as_source = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(LAYERS))
        self.from_finds = nn.ModuleList(nn.Linear(WIDTH + 6, WIDTH) for _ in range(LAYERS))
        self.verdict = nn.Linear(WIDTH, 3)

    def forward(self, proposals: Proposals) -> list[Prediction]:
        given = Proposals(*(part.to(self.tokens.device) for part in vars(proposals).values()))
        queries = self.to_tokens(
            self.describe(given.own), self.tokens[: given.to_tokens.shape[1]], given.to_tokens
        )
        layers, directions = [self._predict(queries, given.boxes)], given.directions.float()
        for attention, as_source, from_finds in zip(
            self.to_neighbours, self.as_source, self.from_finds, strict=True
        ):
            queries = queries + from_finds(
                _against_finds(queries, directions, given.boxes, layers[-1].confidence.detach())
            )
            sources = (
                as_source(queries)
                .index_select(0, given.neighbours.ravel())
                .view(*given.neighbours.shape, WIDTH)
            )
            queries = attention(queries, sources, given.to_neighbours)
            layers.append(self._predict(queries, given.boxes))
        return layers

    def _predict(self, queries: Tensor, boxes: Tensor) -> Prediction:
        verdict = self.verdict(queries)
        place = (verdict[:, 1:] / 10).sigmoid()  # within its box
        centres = boxes[:, :2] + place * (boxes[:, 2:] - boxes[:, :2])
        return Prediction(verdict[:, :1] - 2, centres, boxes.new_ones(1, dtype=torch.bool))

    def read(self, scene: Scene, text: str) -> Proposals:
        return propose(scene.patches, text, self.settings)

    def lesson(
        self, example: Example, names: Sequence[str], rng: np.random.Generator
    ) -> tuple[Proposals, np.ndarray]:
        if example not in self.lessons:  # nothing before the head learns, so once is enough
            scene = Scene(example.photo)
            self.lessons[example] = (
                self.read(scene, example.text),
                example.fractions(scene.photo.size),
            )
        return self.lessons[example]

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
