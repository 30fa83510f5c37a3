"""The mean-field loop and its derivative, for any message that is linear in Q.

    Q = sigmoid(logits) * mask,    logits = scores + message(Q) * mask

All tensors are fp32 and have the shape of `scores`, [batch, n, n] or [batch, n, m].
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

Message = Callable[[Tensor], Tensor]


class Unrolled(NamedTuple):
    """The parameters' gradient is that of sum_t <grads[t], message(qs[t])>, with both fixed."""

    score_grad: Tensor
    qs: list[Tensor]
    grads: list[Tensor]


def iterate(scores: Tensor, mask: Tensor, steps: int, message: Message) -> Tensor:
    """The logits after `steps` updates."""
    logits = scores
    for _ in range(steps):
        logits = torch.where(mask, scores + message(logits.sigmoid() * mask), scores)
    return logits


def unroll(
    grad: Tensor, scores: Tensor, mask: Tensor, steps: int, message: Message, adjoint: Message
) -> Unrolled:
    """Recompute each step's Q, then carry `grad` back. `adjoint` is the transpose of `message`."""
    qs = [scores.sigmoid() * mask]
    for _ in range(steps - 1):
        qs.append((scores + message(qs[-1])).sigmoid() * mask)
    score_grad, grads = grad, []
    grad = grad * mask
    for q in reversed(qs):
        grads.append(grad)
        grad = adjoint(grad) * q * (1 - q)
        score_grad = score_grad + grad
    return Unrolled(score_grad.contiguous(), qs, grads[::-1])
