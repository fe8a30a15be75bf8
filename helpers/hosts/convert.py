"""The authors' checkpoint, renamed for transformers' GroundingDINO. No code in the file is run."""

import re
from argparse import Namespace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import (
    BertTokenizer,
    GroundingDinoConfig,
    GroundingDinoForObjectDetection,
    SwinConfig,
)

from helpers.countse.settings import CountSESettings
from helpers.hosts.grounding import GroundingHost, refuse_old_transformers
from helpers.networks.hub import model_file

SWIN_B: dict[str, Any] = {
    "embed_dim": 128,
    "depths": [2, 2, 18, 2],
    "num_heads": [4, 8, 16, 32],
    "window_size": 12,
    "image_size": 384,
    "out_indices": [2, 3, 4],
}
UNUSED = (
    r"feature_map_proj|feature_map_encoder|bert\.pooler|.*position_ids$|.*relative_position_index$"
)
# transformers builds this layer, and never uses its output.
UNSET = "model.backbone.conv_encoder.model.swin.layernorm."

# For the names that start with each pattern, replacements in order.
RENAMES: dict[str, list[tuple[str, Any]]] = {
    r"backbone\.0\.norm\d": [
        (
            r"^backbone\.0\.norm(\d)",
            lambda found: (
                f"backbone.conv_encoder.model.hidden_states_norms.stage{int(found[1]) + 1}"
            ),
        )
    ],
    r"backbone\.0": [
        (r"patch_embed\.proj", "embeddings.patch_embeddings.projection"),
        (r"patch_embed\.norm", "embeddings.norm"),
        (r"\.layers\.", ".encoder.layers."),
        (r"attn\.proj", "attention.o_proj"),
        (r"attn\.relative", "attention.relative_position_bias.relative"),
        (r"\.attn\.", ".attention."),
        (r"norm1", "layernorm_before"),
        (r"norm2", "layernorm_after"),
        (r"^backbone\.0", "backbone.conv_encoder.model.swin"),
    ],
    r"encoder\.layers": [
        (r"layers\.\d+", r"\g<0>.deformable_layer"),
        (r"norm1", "self_attn_layer_norm"),
        (r"norm2", "final_layer_norm"),
    ],
    r"encoder\.text_layers": [
        (r"text_layers\.(\d+)", r"layers.\1.text_enhancer_layer"),
        (r"norm1", "layer_norm_before"),
        (r"norm2", "layer_norm_after"),
    ],
    r"encoder\.fusion_layers": [
        (r"fusion_layers\.(\d+)", r"layers.\1.fusion_layer"),
        (r"gamma_(.)", r"\1_param"),
        (r"(?<=[._])v(?=[._])", "vision"),
        (r"(?<=[._])l(?=[._])", "text"),
    ],
    r"decoder": [
        (r"cross_attn", "encoder_attn"),
        (r"ca_text", "encoder_attn_text"),
        (r"catext_norm", "encoder_attn_text_layer_norm"),
        (r"norm1", "encoder_attn_layer_norm"),
        (r"norm2", "self_attn_layer_norm"),
        (r"norm3", "final_layer_norm"),
        (r"^decoder\.norm", "decoder.layer_norm"),
        (r"ref_point_head", "reference_points_head"),
    ],
    r"": [
        (r"^bert", "text_backbone"),
        (r"^feat_map", "text_projection"),
        (r"^input_proj", "input_proj_vision"),
        (r"^tgt_embed", "query_position_embeddings"),
        (r"^enc_out_bbox_embed", "encoder_output_bbox_embed"),
        (r"linear(\d)", r"fc\1"),
    ],
}


def from_authors(file: Path, config: Any = None) -> GroundingHost:
    """By default the network is the paper's, on Swin-B. Tensors and places must match exactly."""
    refuse_old_transformers()
    try:
        with file.open("rb") as stream, torch.serialization.safe_globals([Namespace]):
            saved = torch.load(stream, map_location="cpu", weights_only=True)
        weights = renamed(saved["model"])
    except FileNotFoundError:
        raise
    except Exception as error:  # torch.load raises almost anything on a file of another kind
        raise ValueError(
            f"{file} is damaged, holds code, or is not a CountSE checkpoint."
        ) from error
    swin = SwinConfig(**SWIN_B)
    detector = GroundingDinoForObjectDetection(
        config or GroundingDinoConfig(backbone_config=swin, dropout=0.0)
    )
    unset = {name: value for name, value in detector.state_dict().items() if name.startswith(UNSET)}
    try:
        detector.load_state_dict(unset | weights)
    except RuntimeError as error:
        raise ValueError(f"{file} does not fit the paper's network. {str(error):.400}") from None
    return GroundingHost(detector, bert_tokenizer(), CountSESettings())


def bert_tokenizer() -> BertTokenizer:
    return BertTokenizer(vocab=str(model_file("google-bert/bert-base-uncased", "vocab.txt")))


def renamed(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    ours: dict[str, Tensor] = {}
    for name, value in weights.items():
        name = name.removeprefix("module.").removeprefix("transformer.")
        if not re.match(UNUSED, name):
            ours |= _unfused(_our_name(name), value)
    return ours


def _our_name(name: str) -> str:
    for start, replacements in RENAMES.items():
        if re.match(start, name):
            for pattern, replacement in replacements:
                name = re.sub(pattern, replacement, name)
    return name if name.startswith("bbox_embed") else f"model.{name}"


def _unfused(name: str, value: Tensor) -> dict[str, Tensor]:
    """The authors keep an attention's query, key and value in one tensor."""
    fused = re.fullmatch(r"(.*\.)(qkv\.|in_proj_)(weight|bias)", name)
    if not fused:
        return {name: value}
    module, style, kind = fused.groups()
    thirds = ("q_proj", "k_proj", "v_proj") if style == "qkv." else ("query", "key", "value")
    names = [f"{module}{third}.{kind}" for third in thirds]
    return dict(zip(names, value.chunk(3), strict=True))
