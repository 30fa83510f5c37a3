"""Recipes: a model's settings and how to train it, as TOML."""

import tomllib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from srlfast.core.settings import (
    INLINE,
    Amount,
    Count,
    ModelSettings,
    Range,
    Share,
    Size,
    read_settings,
)
from srlfast.errors import OptionError
from srlfast.support.files import read_lines

SHIPPED = Path(__file__).parent / "recipes"
Beta = Annotated[float, Range(0, 0.99999)]


@dataclass(frozen=True)
class BatchSettings:
    """What one update sees."""

    batch_tokens: Size = 5000
    accumulate: Size = 1
    given_share: Share = 0.2
    run_ons: Share = 0.0
    repetitions: Share = 0.0
    partial_share: Share = 1.0


@dataclass(frozen=True)
class DataSettings:
    """What a run learns from, beside its corpus."""

    corpus_repeats: Size = 1
    text_words: Count = 0
    headlines: Share = 0.0
    not_prose: Count = 0
    rehearsal: Amount = 1.0


@dataclass(frozen=True)
class LossSettings:
    """The weights of the losses beside a word graph's own."""

    dependency_weight: Amount = 0.0
    constituent_weight: Amount = 0.0


@dataclass(frozen=True)
class OptimiserSettings:
    """How gradients change the weights."""

    learning_rate: Amount = 1e-3
    transformer_learning_rate: Amount = 5e-5
    beta1: Beta = 0.9
    beta2: Beta = 0.999
    weight_decay: Amount = 0.0
    muon: bool = False
    amsgrad_after: Count = 0
    clip: Amount = 5.0
    schedule: Literal["linear", "exponential"] = "linear"
    warmup: Share = 0.1
    warmup_steps: Count = 0
    decay: Share = 0.75
    decay_steps: Size = 5000


@dataclass(frozen=True)
class RunSettings:
    """How long a run goes on, and how it is carried out."""

    epochs: Size = 10
    patience: Count = 0
    prune_steps: Count = 150
    transformer_dropout: bool = True
    calibrate: bool = False
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    kernels: Literal["auto", "triton", "torch"] = "auto"
    seed: Count = 1
    checkpoint_seconds: Amount = 120.0


@dataclass(frozen=True)
class RemovedSettings:
    """Keys of version 0.2.0. Only a run that it started accepts them, to verify its checkpoint."""

    blend: Share = 0.0
    disputed: Share = 0.0
    row_weight: Amount = 0.0
    sense_cues: str = ""


@dataclass(frozen=True)
class TrainSettings:
    """The [train] table. Its keys stand side by side in a file, and are grouped by job here."""

    batches: BatchSettings = field(default_factory=BatchSettings, metadata=INLINE)
    data: DataSettings = field(default_factory=DataSettings, metadata=INLINE)
    losses: LossSettings = field(default_factory=LossSettings, metadata=INLINE)
    optimiser: OptimiserSettings = field(default_factory=OptimiserSettings, metadata=INLINE)
    run: RunSettings = field(default_factory=RunSettings, metadata=INLINE)
    removed: RemovedSettings = field(default_factory=RemovedSettings, metadata=INLINE)


@dataclass(frozen=True)
class Recipe(ModelSettings):
    train: TrainSettings = field(default_factory=TrainSettings)

    @property
    def uses_trees(self) -> bool:
        losses = self.train.losses
        return bool(losses.dependency_weight or losses.constituent_weight or self.graph.arc_size)

    @property
    def model(self) -> ModelSettings:
        return ModelSettings(self.encoder, self.graph, self.pruner)


def shipped_recipes() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def read_recipe(
    name: str, overrides: Sequence[str] = (), model: ModelSettings | None = None
) -> Recipe:
    """Read a shipped recipe or a TOML file, then apply each `table.key=value` of `overrides`.

    With `model`, the settings of a model to fine-tune, the file gives only the [train] table.
    """
    path = SHIPPED / f"{name}.toml" if name in shipped_recipes() else Path(name)
    if not path.is_file():
        raise OptionError(
            f"no recipe {name!r}; give a TOML file or one of {', '.join(shipped_recipes())}"
        )
    try:
        tables = tomllib.loads("\n".join(line for _, line in read_lines(path)))
    except tomllib.TOMLDecodeError as error:
        raise OptionError(f"{path}: {error}; mend the TOML") from error
    except RecursionError:
        raise OptionError(
            f"{path}: nested past the limit; a recipe has one level of tables"
        ) from None
    read_settings(Recipe, tables, str(path))
    if model:  # its calibration fits the weights that are about to change
        tables |= asdict(model)
        tables["graph"] |= {"score_slope": 1.0, "score_shift": 0.0}
    for override in overrides:
        key, equals, text = override.partition("=")
        table, dot, setting = key.strip().partition(".")
        if not (equals and dot):
            raise OptionError(f"--set {override}: write TABLE.KEY=VALUE, as in graph.schema=BE")
        tables.setdefault(table, {})[setting] = _value(text)
    recipe = read_settings(Recipe, tables, "--set")
    _check_together(recipe, name)
    return recipe


def _value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        return text.strip()


def _check_together(recipe: Recipe, name: str) -> None:
    encoder = recipe.encoder
    if not (encoder.transformer or encoder.word_size or encoder.char_size or encoder.vectors):
        raise OptionError(
            f"{name}: the encoder reads nothing; "
            "set encoder.transformer or encoder.word_size, or give --init a model"
        )
    if recipe.graph.family == "spans" and recipe.train.losses != LossSettings():
        raise OptionError(f"{name}: the syntax losses need a word graph; set them to 0")
    if recipe.graph.family == "spans" and recipe.graph.arc_size:
        raise OptionError(f"{name}: only a word graph finds heads; set graph.arc_size to 0")
    if recipe.graph.family == "spans" and recipe.graph.unique_roles:
        raise OptionError(f"{name}: graph.unique_roles needs a word graph; set it to false")
    if recipe.graph.family == "spans" and recipe.graph.second_order == "full":
        raise OptionError(f"{name}: a span graph has no full triaffine; give low-rank or none")
