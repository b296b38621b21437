"""Muon (Jordan et al., 2024) for a network's matrices, with AdamW for the rest. It learns more from a short run.

PyTorch's own takes neither convolutions nor vectors, and Lightning steps one optimiser.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9
NARROWEST = 16  # an input or output layer with fewer rows or columns is left to AdamW
_QUINTIC = 3.4445, -4.7750, 2.0315  # the paper's, which drives singular values towards 1


def orthogonalised(matrices: Tensor) -> Tensor:
    """(n, rows, columns)."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    if matrices.is_cuda:  # most CPUs only emulate it, which would take a third of each step
        matrices = matrices.bfloat16()
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = _QUINTIC[0] * matrices + (_QUINTIC[1] * gram + _QUINTIC[2] * gram @ gram) @ matrices
    return matrices.float()


class Muon(torch.optim.AdamW):
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        for group in self.param_groups:
            by_shape: dict[torch.Size, list[Any]] = defaultdict(list)
            for values in group["params"]:
                if values.grad is not None and min(len(values), values.numel() // len(values)) >= NARROWEST:
                    by_shape[values.shape].append(values)
            for alike in by_shape.values():
                self._step_matrices(alike, group["lr"], group["weight_decay"])
        super().step()
        return loss

    @torch.no_grad()
    def _step_matrices(self, alike: list[Any], rate: float, decay: float) -> None:
        """Those of one shape go together, since a GPU spends its time on starting so many small products."""
        gradients, state = torch.stack([values.grad.flatten(1) for values in alike]), self.state[alike[0]]
        if not state:
            state |= {"step": torch.zeros(()), "momentum": torch.zeros_like(gradients)}  # AdamW expects a step
        momentum = state["momentum"].lerp_(gradients, 1 - MOMENTUM)
        size = 0.2 * max(gradients.shape[1:]) ** 0.5  # that of AdamW's updates
        for values, update in zip(alike, orthogonalised(gradients.lerp(momentum, MOMENTUM)), strict=True):
            values.mul_(1 - rate * decay).sub_(update.reshape(values.shape), alpha=rate * size)
            values.grad = None
