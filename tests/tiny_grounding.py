"""A GroundingDINO small enough for tests, and weights that depend on nothing but their names."""

import zlib

import numpy as np
import torch
from transformers import (
    BertConfig,
    GroundingDinoConfig,
    GroundingDinoForObjectDetection,
    SwinConfig,
)

from helpers.hosts.convert import bert_tokenizer


def config(width=256, queries=20):
    swin = SwinConfig(
        embed_dim=8,
        depths=[1, 1, 2, 1],
        num_heads=[1, 1, 2, 2],
        window_size=4,
        out_indices=[2, 3, 4],
        drop_path_rate=0.0,
    )
    bert = BertConfig(
        hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=16
    )
    sizes = {
        "d_model": width,
        "encoder_layers": 1,
        "decoder_layers": 2,
        "encoder_ffn_dim": 64,
        "decoder_ffn_dim": 64,
    }
    return GroundingDinoConfig(
        backbone_config=swin, text_config=bert, num_queries=queries, dropout=0.0, **sizes
    )


def save_random(folder):
    torch.manual_seed(0)
    GroundingDinoForObjectDetection(config(64)).save_pretrained(folder)
    bert_tokenizer().save_pretrained(folder)


def seeded(name, shape):
    values = np.random.default_rng(zlib.crc32(name.encode())).standard_normal(shape, np.float32)
    is_gain = len(shape) == 1 and name.endswith("weight")
    return torch.tensor(
        values * (0.1 if len(shape) == 1 else np.prod(shape[1:]) ** -0.5) + is_gain
    ).float()


def seeded_like_the_authors(name, shape):
    """Their decoder layers share one box head, which their checkpoint lists under every name."""
    return seeded(
        "box " + name.split("layers.")[-1] if ".bbox_embed" in f".{name}" else name, shape
    )
