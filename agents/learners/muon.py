"""The Muon optimiser (Jordan et al., 2024), which moves a matrix equally far along each of its axes.

torch's own always computes in bfloat16, which most CPUs can only emulate.
"""

import math
from collections.abc import Iterable
from typing import Any

import torch

MOMENTUM = 0.9
ITERATIONS, POLYNOMIAL = 5, (3.4445, -4.775, 2.0315)
"""The published Newton-Schulz iteration, which brings every singular value near 1."""
ADAM_STEP = 0.2
"""The usual root mean square of Adam's step over its rate. Matching it lets the two share a rate."""
TINY = 1e-9


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[torch.Tensor], precision: torch.dtype) -> None:
        super().__init__([{"params": list(matrices)}], {"lr": 0.0})
        self._precision = precision

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weights in group["params"]:
                mean = self.state[weights].setdefault("mean", torch.zeros_like(weights))
                ahead = weights.grad.lerp(mean.lerp_(weights.grad, 1.0 - MOMENTUM), MOMENTUM)
                direction = _orthogonal((ahead / (ahead.norm() + TINY)).to(self._precision))
                weights.sub_(direction, alpha=group["lr"] * ADAM_STEP * math.sqrt(max(weights.shape)))


def _orthogonal(matrix: torch.Tensor) -> torch.Tensor:
    if len(matrix) > len(matrix.T):
        return _orthogonal(matrix.T).T
    linear, cubic, quintic = POLYNOMIAL
    for _ in range(ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(
            matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear
        )
    return matrix
