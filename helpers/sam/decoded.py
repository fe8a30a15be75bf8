"""What the decoder says about prompts: four masks each, of which a method picks one as its candidate."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from helpers.sam.masks import SIDE


def record_type(mask_height: int) -> np.dtype:
    """The record of one decoded prompt, as a scene stores it. Positions are in mask pixels."""
    return np.dtype(
        [
            ("prompt", "<f4", 4),  # a box x0, y0, x1, y1, or a point x, y, x, y
            ("quality", "<f4", 4),  # SAM's own guess at each mask's IoU with a real object
            (
                "stability",
                "<f4",
                4,
            ),  # how much of a mask survives moving its logit cut-off from -1 to 1
            ("area", "<i4", 4),
            ("centre", "<f4", (4, 2)),
            ("box", "<i2", (4, 4)),
            ("tokens", "<f2", (5, 256)),  # the quality token, then one token for each mask
            ("pooled", "<f2", (4, 256)),  # the image embedding averaged under each mask
            ("masks", "u1", (4, mask_height, SIDE // 8)),
        ]
    )


@dataclass(frozen=True)
class Candidates:
    """n possible objects. Index it like an array. `record_type` describes the fields."""

    prompt: np.ndarray  # (n, 4)
    quality: np.ndarray  # (n,)
    area: np.ndarray  # (n,)
    centre: np.ndarray  # (n, 2)
    box: np.ndarray  # (n, 4)
    token: np.ndarray  # (n, 256)
    pooled: np.ndarray  # (n, 256)
    masks: np.ndarray  # (n, height, 32), packed
    extra: np.ndarray  # (n, 0), unless a method adds a second encoder's features

    @classmethod
    def pick(cls, decoded: np.recarray, mask: int | np.ndarray, token: int = 0) -> Self:
        """Of each decoded prompt, one of its four masks and one of its five tokens."""
        chosen = np.arange(len(decoded)), mask
        return cls(
            prompt=decoded.prompt.copy(),
            extra=np.zeros((len(decoded), 0), np.float32),
            token=decoded.tokens[:, token].astype(np.float32),
            pooled=decoded.pooled[chosen].astype(np.float32),
            **{
                name: decoded[name][chosen]
                for name in ("quality", "area", "centre", "box", "masks")
            },
        )

    @classmethod
    def join(cls, groups: list[Self]) -> Self:
        return cls(
            **{
                name: np.concatenate([vars(group)[name] for group in groups])
                for name in vars(groups[0])
            }
        )

    def vectors(self, space: str) -> np.ndarray:
        """What describes each candidate (n, 256) in the space "token" or "embedding"."""
        return {"token": self.token, "embedding": self.pooled}[space]

    def __getitem__(self, index: np.ndarray | slice) -> Self:
        return type(self)(**{name: values[index] for name, values in vars(self).items()})

    def __len__(self) -> int:
        return len(self.area)
