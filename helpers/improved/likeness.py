"""Six improvements to verifying candidates. The score is the plain mean of the terms that are switched on."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from helpers.improved.candidates import fits, size_likeness
from helpers.sam import masks
from helpers.sam.decoded import Candidates
from helpers.sam.scene import Scene
from helpers.tokens.loop import Step
from helpers.tokens.metrics import cosine
from helpers.tokens.paper import PaperStages

CONFIDENT = 0.015  # how far above the threshold a find must score to shape the second prototype


def prototype(group: Candidates) -> Candidates:
    """One typical member: the group's mean directions, and the geometric mean of its areas."""

    def mean_direction(vectors: np.ndarray) -> np.ndarray:
        return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)).mean(
            axis=0, keepdims=True
        )

    area = np.exp(np.log(group.area).mean(keepdims=True))
    return replace(
        group[:1], pooled=mean_direction(group.pooled), extra=mean_direction(group.extra), area=area
    )


class Likeness(PaperStages):
    """Compare pooled embeddings with the exemplars and their prototype. The list never grows, so it can't drift."""

    def terms(self, candidates: Candidates, references: Candidates) -> list[np.ndarray]:
        """Scores (candidates, references), each near 1 for a true object."""
        return [cosine(candidates.pooled, references.pooled)]

    def judge(self, candidates: Candidates, references: Candidates) -> np.ndarray:
        terms = self.terms(candidates, references)
        return np.max(sum(terms), axis=1) / len(terms)

    def with_prototype(self, *finds: Candidates) -> Candidates:
        return Candidates.join(
            [self.references, prototype(Candidates.join([self.references, *finds]))]
        )

    @cached_property
    def standards(self) -> Candidates:
        return self.with_prototype()

    def score(self, candidates: Candidates) -> np.ndarray:
        return self.judge(candidates, self.standards)


class Quality(Likeness):
    """Count SAM's own confidence that the mask is one whole object."""

    def terms(self, candidates: Candidates, references: Candidates) -> list[np.ndarray]:
        return [*super().terms(candidates, references), candidates.quality[:, None]]


class Size(Likeness):
    """Prefer masks of the exemplars' size."""

    def terms(self, candidates: Candidates, references: Candidates) -> list[np.ndarray]:
        return [
            *super().terms(candidates, references),
            size_likeness(candidates.area, references.area),
        ]


class Dino(Likeness):
    """Ask a second encoder, which knows kinds of thing better than SAM does."""

    @staticmethod
    def describe(scene: Scene, candidates: Candidates) -> Candidates:
        return (
            candidates
            if candidates.extra.size
            else replace(candidates, extra=pool_dino(scene, candidates.masks))
        )

    def terms(self, candidates: Candidates, references: Candidates) -> list[np.ndarray]:
        return [*super().terms(candidates, references), cosine(candidates.extra, references.extra)]


class SecondLook(Likeness):
    """At the end, judge every candidate again, against a prototype of the confident finds."""

    def start(self) -> np.ndarray:
        self.seen = [self.exemplars]
        return super().start()

    def update(self, step: Step) -> np.ndarray:
        self.seen.append(step.candidates[fits(step.candidates.area, self.references)])
        return super().update(step)

    def suppress(self, found: Candidates, scores: np.ndarray) -> tuple[Candidates, np.ndarray]:
        found, scores = super().suppress(found, scores)
        confident = found[scores >= self.settings.threshold + CONFIDENT]
        seen = Candidates.join(self.seen)
        scores = self.judge(seen, self.with_prototype(confident)) + self.allowance(len(found))
        accepted = (scores >= self.settings.threshold) | (
            np.arange(len(seen)) < len(self.exemplars)
        )
        return super().suppress(seen[accepted], scores[accepted])

    def allowance(self, finds: int) -> float:
        return 0


class Crowd(SecondLook):
    """In a crowd, objects hide each other and score lower. So the more were found, the kinder the second look."""

    def allowance(self, finds: int) -> float:
        return 0.02 * np.log(max(finds / 20, 1))


def pool_dino(scene: Scene, packed: np.ndarray) -> np.ndarray:
    coverage = masks.coverage(packed, scene.grid).reshape(len(packed), len(scene.cell_centres))
    covered = coverage.any(axis=0)
    return (coverage[:, covered].astype(float) @ scene.dino[covered].astype(float)).astype(
        np.float32
    )
