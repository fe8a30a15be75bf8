"""What the decoder says about prompts: four masks each, of which one becomes the candidate."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from helpers.sam.masks import SIDE


def record_type(mask_height: int) -> np.dtype:
    """The record of one decoded prompt, as a scene stores it. Positions are in mask pixels."""
    return np.dtype(
        [
            ("prompt", "<f4", 4),  # a box x0, y0, x1, y1, or a point x, y, x, y
            ("quality", "<f4", 4),  # SAM's own guess at each mask's IoU with a real object
            ("stability", "<f4", 4),  # the share of a mask left when its cut-off goes from -1 to 1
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
    dino: np.ndarray  # (n, 384) from the stage `dino`, or (n, 0)
    features: np.ndarray  # (n, k) from the stage `describe`, or (n, 0)

    @classmethod
    def pick(cls, decoded: np.recarray, mask: int | np.ndarray, token: int = 0) -> Self:
        """Of each decoded prompt, one of its four masks and one of its five tokens."""
        chosen = np.arange(len(decoded)), mask
        return cls(
            prompt=decoded.prompt.copy(),
            token=decoded.tokens[:, token].astype(np.float32),
            pooled=decoded.pooled[chosen].astype(np.float32),
            quality=decoded.quality[chosen],
            area=decoded.area[chosen],
            centre=decoded.centre[chosen],
            box=decoded.box[chosen],
            masks=decoded.masks[chosen],
            dino=np.zeros((len(decoded), 0), np.float32),
            features=np.zeros((len(decoded), 0), np.float32),
        )

    @classmethod
    def join(cls, groups: list[Self]) -> Self:
        fields = {}
        for name in vars(groups[0]):
            fields[name] = np.concatenate([getattr(group, name) for group in groups])
        return cls(**fields)

    def without_masks(self) -> Self:
        """For comparing with candidates of any scene, where these masks would mean nothing."""
        return replace(self, masks=self.masks[:, :0])

    def vectors(self, space: str) -> np.ndarray:
        """What describes each candidate (n, 256) in the space "token" or "embedding"."""
        return {"token": self.token, "embedding": self.pooled}[space]

    def __getitem__(self, index: np.ndarray | slice) -> Self:
        return type(self)(**{name: values[index] for name, values in vars(self).items()})

    def __len__(self) -> int:
        return len(self.area)
