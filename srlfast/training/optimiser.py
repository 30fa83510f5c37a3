"""AdamW and Muon with the recipe's rates, schedule and late change to AMSGrad."""

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from srlfast.models.network import Tensors
from srlfast.training.recipe import OptimiserSettings

# The defaults of `torch.optim.Muon`.
_NEWTON_SCHULZ_COEFFICIENTS = 3.4445, -4.775, 2.0315
_NEWTON_SCHULZ_STEPS = 5
_MINIMUM_NORM = 1e-7
_MUON_MOMENTUM = 0.95


def _is_pretrained(name: str) -> bool:
    return "transformer.model." in name


def _groups(
    parameters: dict[str, nn.Parameter], settings: OptimiserSettings
) -> list[dict[str, Any]]:
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, parameter in parameters.items():
        pretrained = _is_pretrained(name)
        rate = settings.transformer_learning_rate if pretrained else settings.learning_rate
        decay = settings.weight_decay if parameter.dim() > 1 else 0.0
        groups.setdefault((rate, decay), []).append(parameter)
    return [
        {"params": members, "peak": rate, "weight_decay": decay}
        for (rate, decay), members in groups.items()
    ]


def orthogonalize_matrices(matrices: Tensor, dtype: torch.dtype) -> Tensor:
    """Approximate U V^T for each matrix U S V^T, by Newton-Schulz iteration in `dtype`.

    Each step computes X <- a X + (b G + c G G) X, where G = X X^T. `matrices` is [rows, columns]
    or [count, rows, columns] and is not modified. The result has the same shape, in `dtype`.
    """
    row_count, column_count = matrices.shape[-2:]
    if row_count > column_count:  # transposing makes G the smaller of the two Gram matrices
        return orthogonalize_matrices(matrices.mT, dtype).mT
    a, b, c = _NEWTON_SCHULZ_COEFFICIENTS
    # [count, rows, columns]
    batch = matrices.to(dtype).reshape(-1, row_count, column_count)
    batch = batch / torch.linalg.matrix_norm(batch, keepdim=True).clamp(min=_MINIMUM_NORM)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = batch @ batch.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        batch = torch.baddbmm(batch, polynomial, batch, beta=a)
    return batch.reshape(matrices.shape)


class Muon(torch.optim.Optimizer):
    """`torch.optim.Muon(adjust_lr_fn="match_rms_adamw")`, with a configurable `dtype`.

    torch always orthogonalizes in bf16, which is slow on hardware without bf16 instructions.
    """

    def __init__(self, groups: list[dict[str, Any]], dtype: torch.dtype) -> None:
        super().__init__(groups, {"lr": 1e-3, "weight_decay": 0.0})
        self._dtype = dtype

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is None:
                    continue
                state = self.state[parameter]
                if not state:  # checkpoints store this key
                    state["momentum_buffer"] = torch.zeros_like(parameter)
                momentum = state["momentum_buffer"].lerp_(parameter.grad, 1 - _MUON_MOMENTUM)
                nesterov_update = parameter.grad.lerp(momentum, _MUON_MOMENTUM)
                update = orthogonalize_matrices(nesterov_update, self._dtype)
                # Matches the RMS of an AdamW update, so that both take the same learning rate.
                scale = 0.2 * math.sqrt(max(parameter.shape))
                parameter.mul_(1 - group["lr"] * group["weight_decay"])
                parameter.add_(update, alpha=-group["lr"] * scale)


class Optimiser:
    """AdamW, and with `train.muon`, Muon for the matrices of the transformer's layers."""

    def __init__(self, module: nn.Module, settings: OptimiserSettings, bf16: bool) -> None:
        self._settings = settings
        trained = {name: value for name, value in module.named_parameters() if value.requires_grad}
        linear = {
            f"{name}.weight" for name, m in module.named_modules() if isinstance(m, nn.Linear)
        }
        for_muon = set(filter(_is_pretrained, linear)) if settings.muon else set()
        matrices = {name: value for name, value in trained.items() if name in for_muon}
        others = {name: value for name, value in trained.items() if name not in for_muon}
        betas = settings.beta1, settings.beta2
        self._adam = torch.optim.AdamW(_groups(others, settings), betas=betas, fused=True)
        self._parts: list[torch.optim.Optimizer] = [self._adam]
        if matrices:
            dtype = torch.bfloat16 if bf16 else torch.float32
            self._parts.append(Muon(_groups(matrices, settings), dtype))

    def set_rates(self, step: int, done: float) -> None:
        """Set the rates for update number `step`, with the share `done` of the run behind it."""
        settings = self._settings
        if settings.schedule == "exponential":
            factor = settings.decay ** (step / settings.decay_steps)
            factor *= min(1, (step + 1) / max(settings.warmup_steps, 1))
        elif done < settings.warmup:
            factor = done / settings.warmup
        else:
            factor = (1 - done) / (1 - settings.warmup)
        self.scale_rates(factor)

    def scale_rates(self, factor: float) -> None:
        """Set each learning rate to `factor` times its peak."""
        for part in self._parts:
            for group in part.param_groups:
                group["lr"] = group["peak"] * factor

    def step(self, stalled: bool) -> None:
        """Apply the gradients and drop them. Once a run has `stalled`, it stays with AMSGrad."""
        if stalled or any("max_exp_avg_sq" in moments for moments in self._adam.state.values()):
            self._use_amsgrad()
        for part in self._parts:
            part.step()
            part.zero_grad()

    def moments(self) -> dict[int, Tensors]:
        """What is remembered about each parameter, by its number."""
        return {
            first + index: named
            for part, first, _ in self._numbered()
            for index, named in part.state_dict()["state"].items()
        }

    def restore(self, moments: dict[int, Tensors]) -> None:
        for part, first, end in self._numbered():
            own = {index - first: named for index, named in moments.items() if first <= index < end}
            part.load_state_dict({**part.state_dict(), "state": own})

    def _numbered(self) -> Iterator[tuple[torch.optim.Optimizer, int, int]]:
        end = 0
        for part in self._parts:
            first, end = end, end + sum(len(group["params"]) for group in part.param_groups)
            yield part, first, end

    def _use_amsgrad(self) -> None:
        for group in self._adam.param_groups:
            group["amsgrad"] = True
        for moments in self._adam.state.values():
            if "max_exp_avg_sq" not in moments:
                moments["max_exp_avg_sq"] = moments["exp_avg_sq"].clone()
