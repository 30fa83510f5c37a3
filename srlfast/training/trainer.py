"""The training loop of one stage. A resumed run ends with the weights of an uninterrupted one."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import torch
from rich.progress import Progress
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from srlfast.errors import OptionError
from srlfast.models.network import Tensors
from srlfast.models.transformer import TransformerWords
from srlfast.runtime.eager import to_tensors, without_cudnn_attention
from srlfast.support.streaming import read_ahead
from srlfast.training.checkpoint import Checkpoint, Position
from srlfast.training.dataset.padding import Batch
from srlfast.training.dataset.sampling import BatchPlan, TrainingSet
from srlfast.training.optimiser import Optimiser
from srlfast.training.recipe import TrainSettings

# An epoch ends in a checkpoint only after these seconds, and this multiple of a save's duration.
_MIN_SAVE_INTERVAL, _SAVE_DURATION_MULTIPLE = 20.0, 30
_PREFETCH_COUNT = 4  # batches
_LOSS_INTERVAL = 100  # steps between two reads of the loss, each of which waits for the device

LossFunction = Callable[[Tensors, Tensors], Tensor]


@dataclass(frozen=True)
class Stage:
    name: str
    module: nn.Module  # what learns
    loss: LossFunction
    metric: str
    evaluate: Callable[[], float]


def wants_bf16(precision: str, device: torch.device) -> bool:
    """Under `auto`, only where the hardware multiplies bf16 itself: emulated, it is slower."""
    if precision != "auto":
        return precision == "bf16"
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@contextmanager
def _plain_attention() -> Iterator[None]:
    """Attention as two bf16 matrix multiplications.

    On a CPU, the fused kernel's backward pass takes 30% of an update, and widening to fp32 10%.
    """
    switches = torch.backends.cuda  # despite the name, this one holds on a CPU too
    before = switches.fp16_bf16_reduction_math_sdp_allowed()
    switches.allow_fp16_bf16_reduction_math_sdp(True)
    try:
        with sdpa_kernel(SDPBackend.MATH):
            yield
    finally:
        switches.allow_fp16_bf16_reduction_math_sdp(before)


def to_device(batch: Batch, device: torch.device) -> tuple[Tensors, Tensors]:
    return to_tensors(batch.inputs, device), to_tensors(batch.targets, device)


def prefetch_batches(training_set: TrainingSet, plans: Iterable[BatchPlan]) -> Iterator[Batch]:
    """Build the batches in a background thread, `_PREFETCH_COUNT` ahead of their use."""
    with ThreadPoolExecutor(1, thread_name_prefix="srlfast-batches") as pool:
        futures = (pool.submit(training_set.build_batch, plan) for plan in plans)
        yield from (future.result() for future in read_ahead(futures, _PREFETCH_COUNT))


class Updater:
    """Gradient updates of one module. Nothing here reads a tensor on the host."""

    def __init__(self, module: nn.Module, loss: LossFunction, settings: TrainSettings) -> None:
        self._module, self._loss, self._clip = module, loss, settings.optimiser.clip
        self._device = next(module.parameters()).device
        self._bf16 = wants_bf16(settings.run.precision, self._device)
        self._has_transformer_dropout = settings.run.transformer_dropout
        self.optimiser = Optimiser(module, settings.optimiser, self._bf16)

    def enter_training_mode(self) -> None:
        for module in self._module.train().modules():
            if isinstance(module, TransformerWords) and not self._has_transformer_dropout:
                module.eval()

    def update_weights(self, batches: Sequence[Batch], stalled: bool = False) -> Tensor:
        """One step on the mean loss of `batches`. Returns the sum of their losses."""
        losses, is_plain = [], self._bf16 and self._device.type == "cpu"
        for batch in batches:
            with (
                torch.autocast(self._device.type, torch.bfloat16, enabled=self._bf16),
                _plain_attention() if is_plain else without_cudnn_attention(),
            ):
                loss = self._loss(*to_device(batch, self._device))
            torch.autograd.backward(loss / len(batches))
            losses.append(loss.detach())
        if self._clip:
            nn.utils.clip_grad_norm_(self._module.parameters(), self._clip)
        self.optimiser.step(stalled)
        return torch.stack(losses).sum()


def read_losses(losses: Sequence[Tensor], first_step: int) -> list[float]:
    """Copy the losses of consecutive steps to the host. Raises unless all are finite."""
    values: list[float] = torch.stack(list(losses)).tolist() if losses else []
    for step, value in enumerate(values, first_step):
        if not math.isfinite(value):
            raise OptionError(f"the loss is {value} at step {step}; lower the learning rates")
    return values


class Trainer:
    def __init__(self, stage: Stage, settings: TrainSettings, directory: Path, run: str) -> None:
        self._stage, self._settings = stage, settings
        self._updater = Updater(stage.module, stage.loss, settings)
        path = directory / f"{stage.name}.safetensors"
        self._checkpoint = Checkpoint(path, run, stage.module, self._updater.optimiser)
        self._last_save_time, self._save_duration = time.monotonic(), 0.0
        self._pending_losses: list[Tensor] = []

    def fit(self, training_set: TrainingSet, progress: Progress) -> Position:
        """Train to the end, and leave the module with the weights that scored best on dev."""
        stage, settings, checkpoint = self._stage, self._settings, self._checkpoint
        torch.manual_seed(settings.run.seed)
        if checkpoint.restore():
            progress.console.print(f"{stage.name}: resuming at step {checkpoint.position.step}")
        state = checkpoint.position
        while not self._is_finished():
            plans = training_set.plan_epoch(settings, state.epoch)
            self._run_epoch(training_set, plans, progress)
            stage.module.eval()
            score, loss = stage.evaluate(), state.loss / len(plans)
            state.epoch, state.batch, state.loss = state.epoch + 1, 0, 0.0
            state.history.append({"loss": round(loss, 4), "dev": round(score, 2)})
            if score > state.best_score:
                state.best_epoch, state.best_step = state.epoch, state.step
            if score >= state.best_score:  # a tie keeps the later weights, but counts as no gain
                state.kept_epoch, state.best_score = state.epoch, score
                checkpoint.best = checkpoint.trained_weights()
            interval = max(_MIN_SAVE_INTERVAL, _SAVE_DURATION_MULTIPLE * self._save_duration)
            wait = min(settings.run.checkpoint_seconds, interval)
            self._save_after(0 if self._is_finished() else wait)
            progress.console.print(
                f"{stage.name} epoch {state.epoch}: loss {loss:.4f}, dev {stage.metric} {score:.2f}"
            )
        stage.module.load_state_dict(checkpoint.best, strict=False)
        stage.module.eval()
        return state

    def _is_finished(self) -> bool:
        run, state = self._settings.run, self._checkpoint.position
        return state.epoch >= run.epochs or 0 < run.patience <= state.epoch - state.best_epoch

    def _run_epoch(
        self, training_set: TrainingSet, plans: list[BatchPlan], progress: Progress
    ) -> None:
        settings, state = self._settings, self._checkpoint.position
        title = f"{self._stage.name} epoch {state.epoch + 1}/{settings.run.epochs}"
        task = progress.add_task(title, total=len(plans), completed=state.batch)
        self._updater.enter_training_mode()
        batches = prefetch_batches(training_set, plans[state.batch :])
        for group in batched(batches, settings.batches.accumulate):
            epochs = state.epoch + (state.batch + len(group) / 2) / len(plans)
            self._updater.optimiser.set_rates(state.step, epochs / settings.run.epochs)
            self._pending_losses.append(self._update(group))
            state.batch, state.step = state.batch + len(group), state.step + 1
            if len(self._pending_losses) >= _LOSS_INTERVAL:
                self._collect_losses()
            progress.update(task, completed=state.batch)
            self._save_after(settings.run.checkpoint_seconds)
        self._collect_losses()
        progress.remove_task(task)

    def _update(self, group: Sequence[Batch]) -> Tensor:
        state, amsgrad_after = self._checkpoint.position, self._settings.optimiser.amsgrad_after
        return self._updater.update_weights(
            group, 0 < amsgrad_after <= state.step - state.best_step
        )

    def _collect_losses(self) -> None:
        state, losses = self._checkpoint.position, self._pending_losses
        for value in read_losses(losses, state.step - len(losses)):
            state.loss += value
        losses.clear()

    def _save_after(self, seconds: float) -> None:
        if (start_time := time.monotonic()) - self._last_save_time >= seconds:
            self._collect_losses()  # raises, so that diverged weights never replace a checkpoint
            self._checkpoint.save()
            self._last_save_time = time.monotonic()
            self._save_duration = self._last_save_time - start_time
