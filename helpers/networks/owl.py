"""A frozen OWL-ViT on an image pyramid: four cached feature maps, in the same space as words."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image

from helpers.arguments.checks import tidy_text
from helpers.networks import cache
from helpers.networks.hub import RELEASES, model_file

MODEL = "google/owlvit-base-patch32"
REVISION = RELEASES[MODEL].revision
PATCH, WIDTH = 32, 512
SIDES = 40, 27, 18, 12  # patches along a square photo at each scale, from fine to coarse
PROMPT, MAX_TOKENS = "a photo of a {}", 16
CLIP = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
PATCH_TYPE = np.dtype(
    [("embedding", "<f2", WIDTH), ("shift", "<f4"), ("gain", "<f4"), ("box", "<f4", 4)]
)


@dataclass(frozen=True, eq=False)
class Pyramid:
    """The patches of all four scales, one scale after another."""

    grids: list[tuple[int, int]]
    embeddings: np.ndarray  # (n, 512), of length 1
    centred: np.ndarray  # less their mean: what all the patches share says nothing about kinds
    boxes: np.ndarray  # (n, 4) as fractions of the photo's width and height
    shift: np.ndarray  # (n,)
    gain: np.ndarray  # (n,)

    def similarity(self, text: str) -> np.ndarray:
        """The cosine (n,) between each patch and the name."""
        return (self.embeddings @ embed_text(text)[:, None])[:, 0]

    def logits(self, text: str) -> np.ndarray:
        """OWL-ViT's own verdict (n,) on whether each patch's box holds this."""
        return (self.similarity(text) + self.shift) * self.gain

    def distinct(self, text: str, overlap: float) -> np.ndarray:
        """The patches whose boxes survive NMS, best first."""
        import torch
        from torchvision.ops import nms

        return nms(torch.tensor(self.boxes), torch.tensor(self.logits(text)), overlap).numpy()

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        return np.split(values, np.cumsum([rows * columns for rows, columns in self.grids])[:-1])


def pyramid_of(key: str, photo: Image.Image, aspect: float) -> Pyramid:
    """The photo's patches, cached under its `key`. `aspect` is its width over its height."""
    stretch = np.sqrt(aspect)
    grids = [(round(side / stretch), round(side * stretch)) for side in SIDES]

    def encode() -> np.ndarray:
        return np.concatenate([_encode_photo(photo, *grid) for grid in grids])

    name = f"owl-{REVISION[:7]}-{photo.width}x{photo.height}"
    patches = cache.remember(key, name, PATCH_TYPE, encode)
    embeddings = patches["embedding"].astype(np.float32)
    return Pyramid(
        grids,
        embeddings,
        centred=embeddings - embeddings.mean(axis=0),
        boxes=patches["box"].copy(),
        shift=patches["shift"].copy(),
        gain=patches["gain"].copy(),
    )


@lru_cache(maxsize=1024)
def embed_text(text: str) -> np.ndarray:
    """A name's embedding (512,), of length 1."""
    name = tidy_text(text)
    key = cache.digest(f"{cache.FORMAT} {MODEL}@{REVISION} {PROMPT}".encode())
    words = cache.digest(name.encode())
    return cache.remember(key, words, np.dtype("<f4"), lambda: _encode_text(name))


def load_owl() -> tuple[Any, Any]:
    """The network and its tokenizer."""
    from helpers.networks.pretrained import load_pretrained  # PyTorch loads only on a cache miss

    return load_pretrained("OwlViTForObjectDetection", MODEL), _tokenizer()


@lru_cache(maxsize=1)
def _tokenizer() -> Any:
    from transformers import CLIPTokenizer

    return CLIPTokenizer(
        vocab=str(model_file(MODEL, "vocab.json")), merges=str(model_file(MODEL, "merges.txt"))
    )


def _encode_text(name: str) -> np.ndarray:
    import torch

    owl, tokenizer = load_owl()
    ids = tokenizer(PROMPT.format(name), split_special_tokens=True).input_ids
    if len(ids) > MAX_TOKENS:
        room = MAX_TOKENS - len(tokenizer(PROMPT.format("")).input_ids)
        raise ValueError(
            f"text is too long: OWL-ViT reads at most {room} words or parts of words, "
            f"and {name!r} has more."
        )
    with torch.inference_mode():
        features = owl.owlvit.get_text_features(torch.tensor([ids], device=owl.device))
    embedding = features.pooler_output[0]
    return (embedding / embedding.norm()).cpu().numpy()


def _encode_photo(photo: Image.Image, rows: int, columns: int) -> np.ndarray:
    import torch

    from helpers.networks.devices import mixed_precision
    from helpers.networks.pretrained import normalised

    owl, _ = load_owl()
    size = PATCH * columns, PATCH * rows
    resized = photo.resize(size, Image.Resampling.BICUBIC, reducing_gap=2)
    pixels = normalised(resized, CLIP)[None].to(owl.device)
    patches = np.zeros(rows * columns, PATCH_TYPE)
    with torch.inference_mode():
        with mixed_precision():
            grid = owl.image_embedder(pixels, interpolate_pos_encoding=True)[0].float()
        hidden, head = grid.flatten(1, 2), owl.class_head
        boxes = owl.box_predictor(hidden, grid, interpolate_pos_encoding=True)[0]
        centre, sides = boxes.chunk(2, dim=1)
        corners = torch.cat([centre - sides / 2, centre + sides / 2], dim=1)
        patches["box"] = corners.clamp(0, 1).cpu()
        patches["embedding"] = torch.nn.functional.normalize(head.dense0(hidden[0]), dim=1).cpu()
        patches["shift"] = head.logit_shift(hidden).ravel().cpu()
        patches["gain"] = head.elu(head.logit_scale(hidden)).ravel().cpu() + 1
    return patches
