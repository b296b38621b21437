"""Muon (Jordan et al., 2024) for a network's matrices, with AdamW for the rest. It learns more from a short run.

PyTorch's own takes neither convolutions nor vectors, and Lightning steps one optimiser.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9
NARROWEST = 16  # an input or output layer with fewer rows or columns is left to AdamW
_QUINTIC = 3.4445, -4.7750, 2.0315  # the paper's, which drives singular values towards 1


def orthogonalised(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = (matrix / (matrix.norm() + 1e-12)).bfloat16()
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = _QUINTIC[0] * matrix + (_QUINTIC[1] * gram + _QUINTIC[2] * gram @ gram) @ matrix
    return matrix.float()


class Muon(torch.optim.AdamW):
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        for group in self.param_groups:
            for values in group["params"]:
                if values.grad is not None and min(len(values), values.numel() // len(values)) >= NARROWEST:
                    self._step_matrix(values, values.grad.flatten(1), group["lr"], group["weight_decay"])
                    values.grad = None
        super().step()
        return loss

    @torch.no_grad()
    def _step_matrix(self, values: Tensor, gradient: Tensor, rate: float, decay: float) -> None:
        state = self.state[values]
        state.setdefault("step", torch.zeros(()))  # AdamW expects one in a checkpoint
        momentum = state.setdefault("momentum", torch.zeros_like(gradient)).lerp_(gradient, 1 - MOMENTUM)
        update = orthogonalised(gradient.lerp(momentum, MOMENTUM)) * 0.2 * max(gradient.shape) ** 0.5  # AdamW's size
        values.mul_(1 - rate * decay).sub_(update.reshape(values.shape), alpha=rate)
