"""SAM's mask decoder, computed faster: the same weights and the same function as the stock module.

The stock decoder projects all 4,096 cells ten times for every prompt, to talk to just 7 tokens.
Here what no prompt changes is projected once, and the other projections are moved onto the tokens:
q · (W x) = (Wᵀ q) · x. Shapes: B prompts, T = 7 tokens, H = 8 heads, N = 4,096 cells, C = 256.
"""

from collections.abc import Sequence
from typing import Any

import torch
from segment_anything.modeling import Sam
from segment_anything.modeling.transformer import Attention, TwoWayAttentionBlock
from torch import Tensor, nn
from torch.nn import functional as F

HEADS = 8
SCALE = 16**-0.5  # of attention between tokens and cells, whose heads are 16 wide


class Decoder:
    """The decoder for one embedding (64, 64, C). Cells are in `dtype`, and tokens in float32."""

    def __init__(self, sam: Sam, embedding: Tensor, dtype: torch.dtype) -> None:
        self.stock, self.dtype = sam.mask_decoder, dtype
        transformer = self.stock.transformer
        first, second = transformer.layers
        cells = embedding.flatten(0, 1) + sam.prompt_encoder.no_mask_embed.weight
        places = sam.prompt_encoder.get_dense_pe()[0].flatten(1).T

        # Cells have so much in common that 16 bits would lose their differences. So after each
        # layer they are held as differences from an offset: its mean cell under a blank prompt.
        self.offsets = {}
        start = self._start(sam.prompt_encoder.not_a_point_embed.weight.expand(1, 2, -1))
        tokens, example = start, cells[None]
        for layer in transformer.layers:
            tokens, example = layer(tokens, example, start, places)
            rounded_bias = (layer.norm4.bias - example[0].mean(0)).to(dtype)
            self.offsets[layer] = layer.norm4.bias - rounded_bias

        def shared(projected: Tensor) -> Tensor:
            return projected.T.to(dtype).contiguous()  # (128, N)

        self.offset, self.cells = cells.mean(0), _centre(cells).to(dtype).contiguous()
        # Every prompt's cells. It is reused, since fresh memory costs page faults.
        self.buffer = self.cells[:0]
        self.first_keys = _heads(_centre(first.cross_attn_token_to_image.k_proj(cells + places)))
        self.first_values = _heads(first.cross_attn_token_to_image.v_proj(cells))
        self.first_queries = shared(first.cross_attn_image_to_token.q_proj(cells + places))
        self.second_keys = shared(_centre(second.cross_attn_token_to_image.k_proj(places)))
        self.second_queries = shared(
            second.cross_attn_image_to_token.q_proj(places + self.offsets[first])
        )
        self.final_keys = shared(_centre(transformer.final_attn_token_to_image.k_proj(places)))
        self.first_split = self._as_linear(self.stock.output_upscaling[0], self.offsets[second])
        self.second_split = self._as_linear(self.stock.output_upscaling[3])

    def __call__(
        self, prompts: Tensor, rows: int = 64, columns: int = 64
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Embedded prompts (B, 2, C) to output tokens (B, 5, C), quality (B, 4) and mask logits.

        Logits (B, 4, 4 rows, 4 columns) cover the top-left cells only: the rest is SAM's padding.
        """
        tokens, cells = self._transform(prompts)
        heads = self.stock.output_hypernetworks_mlps
        classifiers = torch.stack([head(tokens[:, 1 + i]) for i, head in enumerate(heads)], dim=1)
        cells = cells.unflatten(1, (64, 64))[:, :rows, :columns]
        logits = torch.cat(
            [self._upscale(cells[part], classifiers[part]) for part in _parts(cells)]
        )
        return tokens[:, :5], self.stock.iou_prediction_head(tokens[:, 0]), logits

    def _start(self, prompts: Tensor) -> Tensor:
        outputs = torch.cat([self.stock.iou_token.weight, self.stock.mask_tokens.weight])
        return torch.cat([outputs.expand(len(prompts), -1, -1), prompts], dim=1)

    def _transform(self, prompts: Tensor) -> tuple[Tensor, Tensor]:
        transformer = self.stock.transformer
        first, second = transformer.layers
        start = self._start(prompts)

        tokens = first.norm1(first.self_attn(start, start, start))
        attention = first.cross_attn_token_to_image
        queries = _heads(attention.q_proj(tokens + start))
        read = F.scaled_dot_product_attention(queries, self.first_keys, self.first_values)
        read = read.transpose(1, 2).reshape(*tokens.shape[:2], -1)
        tokens = _feed_forward(first, tokens + attention.out_proj(read))
        keys = _centre(first.cross_attn_image_to_token.k_proj(tokens + start))
        scores = self._shared_scores(keys, self.first_queries)
        cells, offset = self._write(first, scores, tokens, self.cells, self.offset)

        tokens = second.norm1(tokens + second.self_attn(tokens + start, tokens + start, tokens))
        read = self._read(
            second.cross_attn_token_to_image, tokens + start, cells, offset, self.second_keys
        )
        tokens = _feed_forward(second, tokens + read)
        attention = second.cross_attn_image_to_token
        keys = _centre(attention.k_proj(tokens + start))
        scores = self._scores(keys, attention.q_proj, cells, self.second_queries)
        cells, offset = self._write(second, scores, tokens, cells, offset)

        read = self._read(
            transformer.final_attn_token_to_image, tokens + start, cells, offset, self.final_keys
        )
        return transformer.norm_final_attn(tokens + read), cells

    def _shared_scores(self, tokens: Tensor, shared: Tensor) -> Tensor:
        """Dot products (B, H, T, N) of tokens (B, T, 128) with vectors that all prompts share."""
        own_features = torch.eye(HEADS, device=tokens.device)[:, None, :, None] * SCALE
        by_head = (tokens.unflatten(-1, (HEADS, -1))[:, None] * own_features).flatten(-2)
        return by_head.to(self.dtype) @ shared  # one large product beats eight thin ones

    def _scores(
        self, tokens: Tensor, projection: nn.Linear, cells: Tensor, places: Tensor
    ) -> Tensor:
        """The same with projection(cells + places), given the projected places."""
        weight = projection.weight.unflatten(0, (HEADS, -1))
        folded = torch.einsum("bthd,hdc->bhtc", tokens.unflatten(-1, (HEADS, -1)) * SCALE, weight)
        scores = self._shared_scores(tokens, places)
        scores.flatten(1, 2).baddbmm_(folded.flatten(1, 2).to(self.dtype), cells.mT)
        return scores

    def _read(
        self, attention: Attention, tokens: Tensor, cells: Tensor, offset: Tensor, places: Tensor
    ) -> Tensor:
        """Tokens attend to cells. Averaging first leaves 56 vectors to project, not 4,096."""
        scores = self._scores(attention.q_proj(tokens), attention.k_proj, cells, places)
        weights = scores.softmax(-1)
        averages = (weights.flatten(1, 2) @ cells).unflatten(1, (HEADS, -1)) + offset
        values = torch.einsum(
            "bhtc,hdc->bthd", averages, attention.v_proj.weight.unflatten(0, (HEADS, -1))
        )
        return attention.out_proj(values.flatten(2) + attention.v_proj.bias)

    def _write(
        self,
        layer: TwoWayAttentionBlock,
        scores: Tensor,
        tokens: Tensor,
        cells: Tensor,
        offset: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Cells attend to tokens, whose values go through the output projection beforehand."""
        attention = layer.cross_attn_image_to_token
        values = attention.v_proj(tokens).unflatten(-1, (HEADS, -1))
        values = torch.einsum(
            "bthd,chd->bhtc", values, attention.out_proj.weight.unflatten(1, (HEADS, -1))
        )
        # Each head's weights sum to one.
        values = values + (attention.out_proj.bias + offset) / HEADS
        weights, values = scores.softmax(2).flatten(1, 2).mT, values.flatten(1, 2).to(self.dtype)
        if len(self.buffer) != len(tokens):
            self.buffer = self.cells.repeat(len(tokens), 1, 1)
        for part in _parts(tokens):
            written = (weights[part] @ values[part]).add_(cells.expand_as(self.buffer)[part])
            self.buffer[part] = self._normalise(written, layer.norm4, self.offsets[layer])
        return self.buffer, self.offsets[layer]

    def _upscale(self, cells: Tensor, classifiers: Tensor) -> Tensor:
        """Mask logits from cells (..., rows, columns, C): each splits into four, twice over."""
        rows, columns = cells.shape[-3:-1]
        x = F.linear(cells.contiguous(), *self.first_split).unflatten(-1, (4, -1))
        x = torch.ops.aten.gelu_(self._normalise(x, self.stock.output_upscaling[1]))
        x = torch.ops.aten.gelu_(F.linear(x, *self.second_split)).unflatten(-1, (4, -1))
        logits = x.flatten(-5, -2) @ classifiers.mT.to(self.dtype)
        quarters = logits.view(-1, rows, columns, 2, 2, 2, 2, 4)
        in_order = quarters.permute(0, 1, 3, 5, 2, 4, 6, 7).flatten(1, 6)
        return in_order.mT.reshape(-1, 4, 4 * rows, 4 * columns)

    def _as_linear(self, convolution: Any, offset: Tensor | float = 0) -> tuple[Tensor, Tensor]:
        """The upscaler's convolutions treat each cell alone, so they are plain matrix products."""
        weight = convolution.weight.permute(2, 3, 1, 0).flatten(0, 2)
        bias = convolution.bias.repeat(4) + (weight * offset).sum(1)
        return weight.to(self.dtype), bias.to(self.dtype)

    def _normalise(self, x: Tensor, norm: nn.LayerNorm, offset: Tensor | float = 0) -> Tensor:
        weight, bias = norm.weight.to(self.dtype), (norm.bias - offset).to(self.dtype)
        return F.layer_norm(x, x.shape[-1:], weight, bias, norm.eps)


def _parts(batch: Tensor) -> Sequence[int | slice]:
    """A GPU takes the batch whole. A CPU takes a prompt at a time, which stays in its cache."""
    return range(len(batch)) if batch.is_cpu else [slice(None)]


def _feed_forward(layer: TwoWayAttentionBlock, tokens: Tensor) -> Tensor:
    tokens = layer.norm2(tokens)
    return layer.norm3(tokens + layer.mlp(tokens))


def _centre(keys: Tensor) -> Tensor:
    """Softmax ignores what all keys share, which is so much that 16 bits would lose the rest."""
    return keys - keys.mean(-2, keepdim=True)


def _heads(x: Tensor) -> Tensor:
    """(..., 128) to (1, H, all the vectors, 16)."""
    return x.view(1, -1, HEADS, 16).transpose(1, 2).contiguous()
