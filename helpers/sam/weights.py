"""Find SAM's weights, on the hub or in the user's folder, and load them into the official model."""

import re

import torch
from safetensors.torch import load_file
from segment_anything import sam_model_registry
from segment_anything.modeling import Sam

from helpers.networks.hub import model_file
from helpers.sam.models import SAM_MODELS

ARCHITECTURE_BY_WIDTH = {768: "vit_b", 1024: "vit_l", 1280: "vit_h"}

# The hub's files use transformers' names. Applied in order, these give segment-anything's.
RENAMES = [
    (r"^vision_encoder", "image_encoder"),
    (r"(?<=image_encoder\.)layers", "blocks"),
    (r"patch_embed\.projection", "patch_embed.proj"),
    (r"neck\.conv1", "neck.0"),
    (r"neck\.layer_norm1", "neck.1"),
    (r"neck\.conv2", "neck.2"),
    (r"neck\.layer_norm2", "neck.3"),
    (r"mask_embed\.conv1", "mask_downscaling.0"),
    (r"mask_embed\.layer_norm1", "mask_downscaling.1"),
    (r"mask_embed\.conv2", "mask_downscaling.3"),
    (r"mask_embed\.layer_norm2", "mask_downscaling.4"),
    (r"mask_embed\.conv3", "mask_downscaling.6"),
    (r"upscale_conv1", "output_upscaling.0"),
    (r"upscale_layer_norm", "output_upscaling.1"),
    (r"upscale_conv2", "output_upscaling.3"),
    (r"layer_norm", "norm"),
    (r"\.point_embed\.", ".point_embeddings."),
    (r"(prediction_head|mlps\.\d)\.layers\.0", r"\1.layers.1"),
    (r"proj_in", "layers.0"),
    (r"proj_out", "layers.2"),
    (r".*\.positional_embedding", "prompt_encoder.pe_layer.positional_encoding_gaussian_matrix"),
]


def load_sam(model: str) -> Sam:
    """The stock network on the CPU, from a hub name or the path of an official .pth file."""
    if model in SAM_MODELS:
        weights = load_file(model_file(model, "model.safetensors"))
        return _build({_official_name(name): value for name, value in weights.items()})
    try:
        return _build(torch.load(model, map_location="cpu", weights_only=True))
    except Exception as error:  # torch.load raises almost anything on a file of another kind
        raise ValueError(
            f"model={model!r} is damaged or is not an official SAM checkpoint."
        ) from error


def _build(weights: dict[str, torch.Tensor]) -> Sam:
    architecture = ARCHITECTURE_BY_WIDTH[weights["image_encoder.pos_embed"].shape[-1]]
    with torch.device("meta"):  # skips a random initialisation that takes seconds
        sam = sam_model_registry[architecture]()
    sam.load_state_dict(weights, assign=True)
    # Checkpoints leave out these two buffers, so they are still on the meta device.
    sam.pixel_mean = torch.tensor([123.675, 116.28, 103.53]).view(3, 1, 1)
    sam.pixel_std = torch.tensor([58.395, 57.12, 57.375]).view(3, 1, 1)
    return sam.requires_grad_(False)


def _official_name(name: str) -> str:
    for pattern, replacement in RENAMES:
        name = re.sub(pattern, replacement, name)
    return name
