"""Parsing the text column of a table: for Ray Data, and for `datasets.Dataset.map`."""

from collections.abc import Mapping
from typing import Any

from srlfast.errors import InputError, InputTypeError, OptionError, needs_extra
from srlfast.parser import Parser, pipeline_of
from srlfast.pipeline.present import sentence_dicts
from srlfast.support.checks import as_list, checked_texts, shown
from srlfast.support.files import StrPath

__all__ = ["BatchParser", "parse_dataset"]


class BatchParser:
    """Adds the column `sentences` to a batch: an Arrow table, or a mapping of columns.

    `model` and `options` are those of `Parser.load`. The model loads once in each process.
    """

    def __init__(
        self, model: StrPath | None = None, *, text_field: str = "text", **options: Any
    ) -> None:
        self._parser, self._text_field = Parser.load(model, **options), text_field

    def __call__(self, batch: Any) -> Any:
        # datasets keeps the table behind its mapping. Its types hold even where no frame is found.
        batch = batch.pa_table if type(batch).__name__ == "LazyBatch" else batch
        plain = isinstance(batch, Mapping)
        if not (plain or hasattr(batch, "column_names")):
            raise InputTypeError(
                f"expected an Arrow table or a mapping of columns, got {shown(batch)}"
            )
        names = list(batch) if plain else batch.column_names
        if self._text_field not in names:
            raise InputError(f'no column "{self._text_field}" among {names}; set text_field')
        column = batch[self._text_field]
        texts = (
            as_list(column, "batch", "a column of texts, as with batched=True")
            if plain
            else column.to_pylist()
        )
        pipeline = pipeline_of(self._parser)
        chunks = pipeline.parse_passages(checked_texts(texts, "batch"))
        if plain:
            return {**batch, "sentences": [one for _, p in chunks for one in sentence_dicts(p)]}
        from srlfast.pipeline.arrow import sentences_column

        others = batch.select([name for name in names if name != "sentences"])
        parts = [parsed for _, parsed in chunks] or [pipeline.parse([])]
        return others.append_column("sentences", sentences_column(parts))


def parse_dataset(
    dataset: Any,
    model: StrPath | None = None,
    *,
    text_field: str = "text",
    actors: int | None = None,
    cpus_per_actor: int = 1,
    gpus_per_actor: float = 0,
    batch_size: int = 512,
    **options: Any,
) -> Any:
    """A `ray.data.Dataset` with the column `sentences` added, lazily.

    Each actor loads the model once and runs as many threads as it reserved CPUs. Without `actors`,
    the pool grows to fill the cluster.
    """
    with needs_extra("ray", "parse_dataset"):
        import ray.data
    if cpus_per_actor < 1 or {"threads", "device"} & options.keys():
        raise OptionError(
            "give cpus_per_actor (1 or more) and gpus_per_actor, not threads or device"
        )
    options |= {"threads": cpus_per_actor, "device": "cuda" if gpus_per_actor else "cpu"}
    pool: dict[str, Any] = {"size": actors} if actors else {"min_size": 1}
    return dataset.map_batches(
        BatchParser,
        fn_constructor_kwargs={"model": model, "text_field": text_field, **options},
        batch_format="pyarrow",
        batch_size=batch_size,
        compute=ray.data.ActorPoolStrategy(**pool),
        num_cpus=cpus_per_actor,
        num_gpus=gpus_per_actor,
    )
