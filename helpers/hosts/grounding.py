"""The paper's host: transformers' GroundingDINO. Two hooks put soft exemplars into its text."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
import transformers
from packaging.version import Version
from torch import Tensor
from transformers import AutoTokenizer, GroundingDinoForObjectDetection
from transformers.models.grounding_dino.modeling_grounding_dino import (
    generate_masks_with_special_tokens_and_transfer_map,
)

from helpers.arguments.checks import tidy_text
from helpers.countse.loss import Prediction
from helpers.countse.selection import Scale, exemplar_tokens, soft_exemplars, text_scores
from helpers.countse.settings import SCALES, CountSESettings
from helpers.files.photos import load_photo
from helpers.hosts.augment import augmented, resized
from helpers.hosts.host import Host, Recipe
from helpers.networks.causes import first_sentence
from helpers.networks.devices import pick_device
from helpers.networks.hub import RELEASES
from helpers.networks.pretrained import no_progress_bars, normalised
from helpers.sam.scene import Scene
from helpers.samples import Example

MODEL = "IDEA-Research/grounding-dino-base"
LEAST_TRANSFORMERS = "5.27"

# BERT's tokens
START = 101  # [CLS]
END = 102  # [SEP]
STOP = 1012  # .
QUESTION = 1029  # ?
PLACEHOLDER = 1008  # *


def refuse_old_transformers() -> None:
    """The rest of the course runs on older releases, such as Colab's."""
    if Version(transformers.__version__) < Version(LEAST_TRANSFORMERS):
        raise ValueError(
            f"GroundingDINO needs transformers {LEAST_TRANSFORMERS} or later, and this is "
            f'{transformers.__version__}. Run `pip install "transformers>={LEAST_TRANSFORMERS}"`, '
            "and restart any running kernel."
        )


@dataclass(frozen=True)
class Caption:
    """Token ids of "name . name . …". The wanted one is `start:stop`, before any placeholders."""

    ids: list[int]
    start: int
    stop: int
    placeholders: int

    @property
    def alone(self) -> list[int]:
        """Where the tokens of "[CLS] name . [SEP]" are. BERT keeps other names out of them."""
        return [0, *range(self.start, self.stop), self.stop + self.placeholders, len(self.ids) - 1]


class GroundingHost(Host):
    name = "grounding-dino"
    recipe = Recipe(
        epochs=30, learning_rate=1e-4, weight_decay=1e-4, clip=0.1, drop_every=10, held_out=0.1
    )
    short_side = 800  # of a photo to count
    tile = 160 / short_side
    overlap = 50 / short_side

    def __init__(self, detector: Any, tokenizer: Any, settings: CountSESettings) -> None:
        super().__init__(settings)
        self.detector = detector
        self.tokenizer = tokenizer
        self.crowded = detector.config.num_queries
        for frozen in (detector.model.backbone, detector.model.text_backbone):
            frozen.requires_grad_(False)

    @classmethod
    def untrained(cls, settings: CountSESettings, seed: int, weights: str | None = None) -> Self:
        return cls.load(Path(weights or MODEL).expanduser().as_posix(), settings)

    @classmethod
    def load(cls, source: str | Path, settings: CountSESettings) -> Self:
        """From a name on the hub, or a folder in transformers' layout."""
        refuse_old_transformers()
        revision = RELEASES[str(source)].revision if source in RELEASES else "main"
        try:
            with no_progress_bars():
                loaded: Any = GroundingDinoForObjectDetection.from_pretrained(
                    source,
                    revision=revision,
                    dropout=0.0,
                    use_safetensors=True,
                    output_loading_info=True,
                )
            tokenizer = AutoTokenizer.from_pretrained(
                source, revision=revision, trust_remote_code=False
            )
        except Exception as error:  # the hub's clients and the files' readers share no class
            raise ConnectionError(
                f"Could not load GroundingDINO (about 1 GB) from {source}: "
                f"{first_sentence(error)}. Connect to huggingface.co and try again, "
                "or name a folder that holds a copy of the model's files."
            ) from error
        detector, report = loaded
        if wrong := sorted({*report["missing_keys"], *report["unexpected_keys"]}):
            raise ValueError(
                f"{source} does not fit GroundingDINO: {wrong[0]} is missing or has no place."
            )
        if tokenizer.convert_tokens_to_ids(".") != STOP:  # without its files, one is made up
            raise ValueError(f"{source} lacks the files of BERT's tokenizer.")
        return cls(detector, tokenizer, settings)

    def save(self, folder: Path) -> None:
        with no_progress_bars():
            self.detector.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    def rate_of(self, parameter: str) -> float:
        places_samples = "sampling_offsets" in parameter or "reference_points_head" in parameter
        return 0.1 if places_samples else 1

    def read(self, scene: Scene, text: str) -> tuple[Tensor, Caption]:
        return normalised(resized(scene.photo, self.short_side)), self.caption([text], text)

    def training_pair(
        self, example: Example, names: Sequence[str], rng: np.random.Generator
    ) -> tuple[tuple[Tensor, Caption], np.ndarray]:
        photo = load_photo(example.photo)
        photo, points = augmented(photo, example.fractions(photo.size), rng)
        caption = self.caption(rng.permutation(names).tolist(), example.text)
        return (normalised(photo), caption), points

    def caption(self, names: Sequence[str], wanted: str) -> Caption:
        """The wanted name, among as many of the others as fit."""
        wanted = tidy_text(wanted)
        placeholders = 0 if "exemplars" in self.settings.without else SCALES
        phrases = {name: self._ids(name) for name in [*map(tidy_text, names), wanted]}
        needed = len([START, *phrases[wanted], STOP, END]) + placeholders
        room = self.detector.config.max_text_len - needed
        if room < 0:
            raise ValueError(
                f"text is too long for GroundingDINO, by {-room} words or parts of words."
            )
        ids = [START]
        for name, phrase in phrases.items():
            if name == wanted:
                start = len(ids)
                ids += [*phrase, *[PLACEHOLDER] * placeholders, STOP]
            elif len(phrase) < room:
                room -= len(phrase) + 1
                ids += [*phrase, STOP]
        return Caption([*ids, END], start, start + len(phrases[wanted]), placeholders)

    def forward(self, inputs: tuple[Tensor, Caption]) -> list[Prediction]:
        """The encoder's proposals, then each decoder layer's. One photo, so nothing is padded."""
        pixels, caption = inputs
        output = self._run(pixels, caption)
        named = torch.zeros(len(caption.ids), dtype=torch.bool, device=self.detector.device)
        named[caption.start : caption.stop] = True

        logits = output.enc_outputs_class[0, :, : len(named)]
        best = logits.amax(dim=1).topk(self.detector.config.num_queries).indices
        centres = output.enc_outputs_coord_logits[0, best, :2].sigmoid()
        layers = [Prediction(logits[best], centres, named)]

        # Each decoder layer moves the boxes of the one before.
        references = [output.init_reference_points[0], *output.intermediate_reference_points[0]]
        for layer, queries in enumerate(output.intermediate_hidden_states[0]):
            moves = self.detector.bbox_embed[layer](queries)
            boxes = (moves + references[layer].logit(eps=1e-5)).sigmoid()
            logits = queries @ output.encoder_last_hidden_state_text[0].T
            layers.append(Prediction(logits, boxes[:, :2], named))
        return layers

    def _run(self, pixels: Tensor, caption: Caption) -> Any:
        """The stock model, with the two hooks."""
        model, device = self.detector.model, self.detector.device
        with ExitStack() as hooks:
            if caption.placeholders:
                hide = partial(_hide_placeholders, caption)
                join = partial(self._join, caption)
                hooks.enter_context(model.text_backbone.register_forward_pre_hook(hide))
                hooks.enter_context(model.encoder.register_forward_pre_hook(join, with_kwargs=True))
            return model(pixels[None].to(device), torch.tensor([caption.ids], device=device))

    def _join(
        self, caption: Caption, encoder: Any, positional: tuple, given: dict[str, Any]
    ) -> tuple[tuple, dict]:
        """Equation 6: before the encoder runs, the exemplar tokens replace the placeholders."""
        text = given["text_features"].clone()
        maps, grids = _maps(given)
        scales = _scales(maps, grids, text[0, caption.alone])
        tokens = torch.stack(exemplar_tokens(maps, soft_exemplars(scales, self.settings)))
        text[0, caption.stop : caption.stop + SCALES] = tokens.to(text.dtype)
        return positional, given | {"text_features": text}

    def _ids(self, name: str) -> list[int]:
        ids = self.tokenizer(name, add_special_tokens=False, split_special_tokens=True).input_ids
        separators = STOP, QUESTION  # these would cut the name in two
        return [token for token in ids if token not in separators]


def grounding_scales(
    scene: Scene, model: str | Path = "IDEA-Research/grounding-dino-tiny"
) -> Callable[[str], list[Scale]]:
    """For the notebooks: a function from a word to GroundingDINO's own four scales."""
    host = GroundingHost.load(model, CountSESettings(without=("exemplars",)))
    host.to(pick_device()).eval()
    inner = host.detector.model
    given: dict[str, Any] = {}  # the encoder's arguments, which hold the photo's maps

    def keep(encoder: Any, positional: tuple, named: dict[str, Any]) -> None:
        given.update(named)

    with torch.no_grad(), inner.encoder.register_forward_pre_hook(keep, with_kwargs=True):
        host(host.read(scene, "object"))

    @lru_cache(maxsize=16)
    @torch.no_grad()
    def scales(text: str) -> list[Scale]:
        ids: Any = torch.tensor([host.caption([], text).ids], device=inner.device)
        mask, places = generate_masks_with_special_tokens_and_transfer_map(
            ids, inner.special_tokens
        )
        words = inner.text_backbone(
            ids, mask[:, None], torch.zeros_like(ids), places
        ).last_hidden_state
        return _scales(*_maps(given), inner.text_projection(words)[0])

    return scales


def _hide_placeholders(
    caption: Caption, bert: Any, given: tuple[Tensor, ...]
) -> tuple[Tensor, ...]:
    """BERT must read the caption as if they weren't there."""
    ids, mask, types, places = (tensor.clone() for tensor in given)
    mask[..., caption.stop : caption.stop + SCALES] = False
    places[0, caption.stop + SCALES] -= SCALES
    return ids, mask, types, places


def _maps(given: dict[str, Any]) -> tuple[list[Tensor], list[tuple[int, int]]]:
    grids = given["spatial_shapes_list"]
    return given["vision_features"][0].split([rows * columns for rows, columns in grids]), grids


def _scales(maps: Sequence[Tensor], grids: Sequence[tuple[int, int]], text: Tensor) -> list[Scale]:
    words, *arrays = (tensor.detach().float().cpu().numpy() for tensor in (text, *maps))
    return [
        Scale(grid, cells, text_scores(cells, words))
        for grid, cells in zip(grids, arrays, strict=True)
    ]
