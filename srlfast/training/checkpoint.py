"""The state of an unfinished run, in one safetensors file that is replaced whole."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import nn

from srlfast.errors import ModelError
from srlfast.models.network import Tensors
from srlfast.models.weights import plain_tensors
from srlfast.support.files import replacing
from srlfast.training.optimiser import Optimiser

CHECKPOINT_VERSION = 1
_RESTART_HINT = "delete its directory to restart the run"


@dataclass
class Position:
    """How far a stage has come."""

    epoch: int = 0
    batch: int = 0
    step: int = 0
    loss: float = 0.0  # summed over this epoch so far
    best_epoch: int = 0  # the first to reach the best score
    kept_epoch: int = 0  # the last to reach it
    best_step: int = 0
    best_score: float = -1.0
    history: list[dict[str, float]] = field(default_factory=list)


def write_state(path: Path, run: str, tensors: Tensors, state: dict[str, Any]) -> None:
    """Replace `path` atomically. `run` is the identity of the run."""
    metadata = {"srlfast": json.dumps({"version": CHECKPOINT_VERSION, "run": run, **state})}
    with replacing(path) as temporary_path:
        save_file(tensors, temporary_path, metadata)


def read_state(path: Path, run: str) -> tuple[Tensors, dict[str, Any]]:
    """The arguments of `write_state`. Raises `ModelError` if `path` belongs to another run."""
    try:
        with safe_open(path, "pt") as file:
            state = json.loads(file.metadata()["srlfast"])
        tensors = load_file(path)
    except (SafetensorError, ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{path}: damaged ({error}); {_RESTART_HINT}") from error
    if state["version"] > CHECKPOINT_VERSION:
        raise ModelError(f"{path}: version {state['version']} is newer; upgrade srlfast")
    if state["run"] != run:
        raise ModelError(
            f"{path} belongs to an unfinished run with another recipe or corpus; "
            f"repeat that command to finish it, choose another --out, or {_RESTART_HINT}"
        )
    return tensors, state


class Checkpoint:
    """Weights, best weights, optimiser moments, random state and position of one stage."""

    def __init__(self, path: Path, run: str, module: nn.Module, optimiser: Optimiser) -> None:
        self.path, self.position = path, Position()
        self.best: Tensors = {}
        self._run, self._module, self._optimiser = run, module, optimiser
        self._device = next(module.parameters()).device

    def trained_weights(self) -> Tensors:
        parameters = self._module.named_parameters()
        return plain_tensors({name: value for name, value in parameters if value.requires_grad})

    def save(self) -> None:
        groups = {"weights": self.trained_weights(), "best": self.best}
        groups["random"] = {"cpu": torch.get_rng_state()}
        if self._device.type == "cuda":
            groups["random"]["cuda"] = torch.cuda.get_rng_state(self._device)
        for index, moments in self._optimiser.moments().items():
            groups[str(index)] = {name: moment.cpu() for name, moment in moments.items()}
        tensors = {f"{group}/{k}": v for group, named in groups.items() for k, v in named.items()}
        write_state(self.path, self._run, tensors, {"position": asdict(self.position)})

    def restore(self) -> bool:
        """Go back to the saved state, if there is one."""
        if not self.path.exists():
            return False
        tensors, state = read_state(self.path, self._run)
        groups: dict[str, Any] = {"best": {}}
        for key, tensor in tensors.items():
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = tensor.clone()
        self.position, self.best = Position(**state["position"]), groups.pop("best")
        weights = groups.pop("weights")
        trained = {name for name, value in self._module.named_parameters() if value.requires_grad}
        if mismatches := trained ^ weights.keys():
            raise ModelError(
                f"{self.path}: its weights differ from the model's at {min(mismatches)}; "
                f"{_RESTART_HINT}"
            )
        self._module.load_state_dict(weights, strict=False)  # frozen weights are not stored
        random = groups.pop("random")
        torch.set_rng_state(random["cpu"])
        if "cuda" in random and self._device.type == "cuda":
            torch.cuda.set_rng_state(random["cuda"], self._device)
        self._optimiser.restore({int(index): named for index, named in groups.items()})
        return True
