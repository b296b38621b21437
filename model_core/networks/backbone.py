"""The first blocks of a pretrained DINOv2, tuned through low-rank adapters.

The pretrained tensors are buffers outside the state dict, so checkpoints and weights hold the adapters alone.
"""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional as F

PATCH = 14
HEAD_WIDTH = 64
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class _Pretrained(nn.Module):
    weight: Tensor
    bias: Tensor

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.register_buffer("weight", weight.float(), persistent=False)
        self.register_buffer("bias", bias.float(), persistent=False)


class _Norm(_Pretrained):
    def forward(self, tokens: Tensor) -> Tensor:
        return F.layer_norm(tokens, self.weight.shape, self.weight, self.bias, 1e-6)


class _AdaptedLinear(_Pretrained):
    def __init__(self, weight: Tensor, bias: Tensor, rank: int) -> None:
        super().__init__(weight, bias)
        outputs, inputs = weight.shape
        self.down = nn.Parameter(torch.randn(rank, inputs) / inputs**0.5)
        self.up = nn.Parameter(torch.zeros(outputs, rank))
        self.merged = rank == 0

    def forward(self, tokens: Tensor) -> Tensor:
        if not self.merged:  # kept apart, so that no gradient as large as the weight is formed
            rows = tokens.flatten(0, 1)
            plain, narrow = F.linear(rows, self.weight, self.bias), F.linear(rows, self.down)
            return plain.addmm_(narrow, self.up.T.to(narrow.dtype)).unflatten(0, tokens.shape[:2])
        if not tokens.is_cpu:
            return F.linear(tokens, self.weight, self.bias)
        # The same product as a convolution goes to oneDNN, which unlike MKL uses the widest vectors on any make of CPU.
        maps = F.conv2d(tokens[:, :, None].permute(0, 3, 1, 2), self.weight[..., None, None], self.bias)
        return maps[..., 0].mT


def _attend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    if queries.is_cpu and queries.dtype == torch.bfloat16:  # where the fused kernel takes three times as long
        return (queries * HEAD_WIDTH**-0.5 @ keys.mT).softmax(-1) @ values
    return F.scaled_dot_product_attention(queries, keys, values)


class _Block(nn.Module):
    scales: Tensor

    def __init__(self, tensors: Mapping[str, Tensor], prefix: str, rank: int) -> None:
        super().__init__()

        def pair(*names: str) -> tuple[Tensor, Tensor]:
            weight, bias = (
                torch.cat([tensors[f"{prefix}.{name}.{part}"] for name in names]) for part in ("weight", "bias")
            )
            return weight, bias

        self.norm1, self.norm2 = _Norm(*pair("norm1")), _Norm(*pair("norm2"))
        self.qkv = _AdaptedLinear(*pair(*(f"attention.attention.{name}" for name in ("query", "key", "value"))), rank)
        self.mix = _AdaptedLinear(*pair("attention.output.dense"), rank)
        self.widen, self.narrow = (_AdaptedLinear(*pair("mlp.fc1"), rank), _AdaptedLinear(*pair("mlp.fc2"), rank))
        scales = torch.stack([tensors[f"{prefix}.layer_scale{number}.lambda1"] for number in (1, 2)])
        self.register_buffer("scales", scales.float(), persistent=False)

    def forward(self, tokens: Tensor) -> Tensor:
        heads = self.qkv(self.norm1(tokens)).unflatten(-1, (3, -1, HEAD_WIDTH)).permute(2, 0, 3, 1, 4)
        attended = _attend(*heads.unbind()).transpose(1, 2).flatten(2)
        tokens = tokens.addcmul(self.mix(attended), self.scales[0])
        return tokens.addcmul(self.narrow(F.gelu(self.widen(self.norm2(tokens)))), self.scales[1])


class Backbone(nn.Module):
    """`tensors` are named as in the hub's checkpoint."""

    class_token: Tensor
    positions: Tensor
    statistics: Tensor

    def __init__(self, tensors: Mapping[str, Tensor], depth: int, rank: int) -> None:
        super().__init__()
        patches = "embeddings.patch_embeddings.projection"
        self.patches = _Pretrained(tensors[f"{patches}.weight"].flatten(1), tensors[f"{patches}.bias"])
        self.blocks = nn.ModuleList(_Block(tensors, f"encoder.layer.{index}", rank) for index in range(depth))
        positions = tensors["embeddings.position_embeddings"].float()
        side, self.width = round((positions.shape[1] - 1) ** 0.5), positions.shape[2]
        self.register_buffer("class_token", tensors["embeddings.cls_token"] + positions[:, :1], persistent=False)
        self.register_buffer("positions", positions[:, 1:].mT.unflatten(2, (side, side)), persistent=False)
        self.register_buffer("statistics", torch.tensor([_MEAN, _DEVIATION])[..., None, None], persistent=False)

    @torch.no_grad()
    def merge_adapters(self) -> None:
        """Fold the adapters into the weights, after which they cost nothing and no longer learn."""
        for layer in self.modules():
            if isinstance(layer, _AdaptedLinear) and not layer.merged:
                layer.weight, layer.merged = layer.weight.addmm(layer.up, layer.down), True

    def forward(self, image: Tensor) -> list[Tensor]:
        """(n, 3, H, W) sRGB in 0..1 -> each block's (n, 1 + patches, width) tokens, the class token first."""
        image = ((image - self.statistics[0]) / self.statistics[1]).to(self.positions.dtype)
        patches = F.pixel_unshuffle(image, PATCH)
        positions = F.interpolate(self.positions, patches.shape[2:], mode="bicubic")
        tokens = F.linear(patches.flatten(2).mT, self.patches.weight, self.patches.bias) + positions.flatten(2).mT
        outputs = [torch.cat([self.class_token.expand(len(image), -1, -1), tokens], 1)]
        for block in self.blocks:
            outputs.append(block(outputs[-1]))
        return outputs[1:]
