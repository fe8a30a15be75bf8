"""SAM's image encoder, computed faster: the same weights and function as the stock module."""

from collections.abc import Callable

import torch
from segment_anything.modeling import ImageEncoderViT
from segment_anything.modeling.image_encoder import (
    Attention,
    Block,
    get_rel_pos,
    window_partition,
    window_unpartition,
)
from torch import Tensor
from torch.nn import functional as F

# Small temporaries stay in the processor's cache, and are reused without page faults.
ROWS_AT_ONCE = 1024


def encode(
    encoder: ImageEncoderViT, pixels: Tensor, advance: Callable[[], object] = lambda: None
) -> Tensor:
    """Normalised pixels (1, 3, 1024, 1024) to the embedding (64, 64, 256).

    The blocks' linear layers may hold lower precision; the residual stream stays in float32.
    """
    x = (encoder.patch_embed(pixels) + encoder.pos_embed).contiguous()
    for block in encoder.blocks:
        dtype = block.attn.qkv.weight.dtype
        x += _attend(block, block.norm1(x).to(dtype))
        for rows in x.view(-1, x.shape[-1]).split(ROWS_AT_ONCE if x.is_cpu else 4096):
            rows += block.mlp(block.norm2(rows).to(dtype))
        advance()
    return encoder.neck(x.permute(0, 3, 1, 2))[0].permute(1, 2, 0)


def _attend(block: Block, x: Tensor) -> Tensor:
    if not block.window_size:
        return _attention(block.attn, x)
    windows, padded_size = window_partition(x, block.window_size)
    groups = windows.split(ROWS_AT_ONCE // block.window_size**2 if x.is_cpu else len(windows))
    windows = torch.cat([_attention(block.attn, group) for group in groups])
    return window_unpartition(windows, block.window_size, padded_size, x.shape[1:3])


def _attention(attention: Attention, x: Tensor) -> Tensor:
    """Self-attention with relative positions, within each square of x (squares, side, side, C)."""
    squares, side = x.shape[:2]
    qkv = attention.qkv(x).view(squares, side * side, 3, attention.num_heads, -1)
    q, k, v = qkv.permute(2, 0, 3, 1, 4)
    q_grid = q.unflatten(2, (side, side))
    row_bias = torch.einsum(
        "bnhwc,hkc->bnhwk", q_grid, get_rel_pos(side, side, attention.rel_pos_h)
    )
    column_bias = torch.einsum(
        "bnhwc,wkc->bnhwk", q_grid, get_rel_pos(side, side, attention.rel_pos_w)
    )
    row_bias = row_bias.flatten(2, 3).contiguous()
    column_bias = column_bias.flatten(2, 3).contiguous()

    # A global block's whole bias would take 800 MB, so build it a head and some rows at a time.
    out = x.new_empty(squares, side * side, attention.num_heads, q.shape[-1]).transpose(1, 2)
    heads_at_once = 1 if side * side > ROWS_AT_ONCE and x.is_cpu else attention.num_heads
    for head in range(0, attention.num_heads, heads_at_once):
        heads = slice(None), slice(head, head + heads_at_once)
        for row in range(0, side * side, ROWS_AT_ONCE):
            part = *heads, slice(row, row + ROWS_AT_ONCE)
            bias = (row_bias[part][..., :, None] + column_bias[part][..., None, :]).flatten(-2)
            out[part] = F.scaled_dot_product_attention(q[part], k[heads], v[heads], bias)
    return attention.proj(out.transpose(1, 2).reshape(x.shape))
