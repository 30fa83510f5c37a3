"""AllenNLP's semantic role labelling predictor, on srlfast."""

import json
import os
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

from srlfast import store
from srlfast.errors import InputTypeError, ModelError, OptionError
from srlfast.parser import Parser, pipeline_of
from srlfast.pipeline.split import split_texts_like_spacy
from srlfast.support import checks
from srlfast.support.files import StrPath
from srlfast.views.allennlp import MAX_CHARACTERS, describe, prediction

__all__ = ["Predictor", "SemanticRoleLabelerPredictor", "load_predictor", "pretrained"]

_PUBLIC_ARCHIVE = re.compile(
    r"(structured-prediction-srl(-bert)?|bert-base-srl|srl-model|openie-model)"
    r"([.-]\d{4}[.-]\d\d[.-]\d\d)?(\.tar\.gz)?"
)
_PREDICTORS = (None, "semantic_role_labeling", "semantic-role-labeling")
_OPEN_IE = ("open_information_extraction", "open-information-extraction")


def _archive_name(path: str) -> str:
    """A file in AllenNLP's cache is named by hashes, and has its URL in a file beside it."""
    with suppress(OSError, ValueError, TypeError, AttributeError):
        about = json.loads(Path(f"{path.removesuffix('-extracted')}.json").read_bytes())
        path = os.fspath(about.get("resource") or about.get("url"))
    return re.split(r"[/\\]", path.partition("?")[0])[-1]


class _Absent:
    """A part of AllenNLP's predictor that ours lacks. Using or setting it says what to do."""

    def __init__(self, remedy: str) -> None:
        self._remedy = remedy

    def __set_name__(self, owner: type, name: str) -> None:
        self._message = f"srlfast's predictor has no {name}; {self._remedy}"

    def __get__(self, predictor: object, owner: type | None = None) -> "_Absent":
        if predictor is None:
            return self
        raise _AbsentError(self._message)

    def __set__(self, predictor: object, value: object) -> None:
        raise _AbsentError(self._message)


class _AbsentError(OptionError, AttributeError):
    pass


class Predictor:
    """`from_path` returns a `SemanticRoleLabelerPredictor`, the only predictor that srlfast has."""

    _model = _Absent("for a GPU, call Predictor.from_path(path, cuda_device=0)")
    _tokenizer = _Absent("split the words yourself, and call predict_tokenized(words)")
    _dataset_reader = _Absent("call predict_tokenized(words)")

    def __init__(self, parser: Parser) -> None:
        self._parser, pipeline = parser, pipeline_of(parser)
        pipeline.check_finds_predicates()
        device = pipeline.runtime.placement.device
        self.cuda_device = -1 if device == "cpu" else int(device.partition(":")[2])

    @classmethod
    def from_path(
        cls,
        archive_path: StrPath,
        predictor_name: str | None = None,
        cuda_device: int = -1,
        dataset_reader_to_load: str = "validation",
        frozen: bool = True,
        import_plugins: bool = True,
        overrides: str | Mapping[str, Any] = "",
        *,
        language: str = "en_core_web_sm",
        **options: Any,
    ) -> "Self | SemanticRoleLabelerPredictor":
        """Load a srlfast model folder, or the default model for a public SRL archive's name.

        Nothing is downloaded or unpacked. `options` are those of `Parser.load`.
        """
        path = os.fspath(archive_path)
        if predictor_name not in (*_PREDICTORS, *_OPEN_IE) or not language.startswith("en"):
            raise OptionError(
                f"predictor {predictor_name!r} for {language!r}: srlfast does only English "
                "semantic role labelling; leave both arguments out"
            )
        if overrides not in ("", "{}", {}, None):
            raise OptionError("overrides change an AllenNLP config, and there is none; drop them")
        is_ours = path in store.built_in_names() or os.path.isdir(path)
        model = path if is_ours and not os.path.exists(os.path.join(path, "weights.th")) else None
        if model is None:
            if not _PUBLIC_ARCHIVE.fullmatch(_archive_name(path)):
                raise ModelError(
                    f"{path} is not one of AllenNLP's public SRL archives, and srlfast reads no "
                    "archive; give structured-prediction-srl-bert or a srlfast model folder"
                )
            warnings.warn(f"srlfast runs its built-in model in place of {path}", stacklevel=2)
        options.setdefault("device", "cpu" if cuda_device < 0 else f"cuda:{cuda_device}")
        kind = SemanticRoleLabelerPredictor if cls is Predictor else cls
        return kind(Parser.load(model, **options))

    def predict(self, sentence: str) -> dict[str, Any]:
        return self.predict_json({"sentence": sentence})

    def predict_json(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        return self.predict_batch_json([inputs])[0]

    def predict_batch_json(self, inputs: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
        passages, expected = [], '{"sentence": text}'
        for index, item in enumerate(checks.as_iterable(inputs, "inputs", f"a list of {expected}")):
            place = f"inputs[{index}]"
            if not (isinstance(item, Mapping) and "sentence" in item):
                raise InputTypeError(f"{place}: expected {expected}, got {checks.shown(item)}")
            passages.append(checks.checked_text({"text": item["sentence"]}, place))
            checks.check_length(len(passages[-1].text), place, MAX_CHARACTERS)
        documents = pipeline_of(self._parser).documents(passages, split_texts_like_spacy)
        return [prediction(document.sentences) for document, _ in documents]

    def predict_tokenized(self, tokenized_sentence: Sequence[str]) -> dict[str, Any]:
        return prediction(self._parser.parse_tokens([tokenized_sentence]))

    @staticmethod
    def make_srl_string(words: Sequence[str], tags: Sequence[str]) -> str:
        return describe(words, tags)

    def load_line(self, line: str) -> Any:
        return json.loads(line)

    def dump_line(self, outputs: Mapping[str, Any]) -> str:
        return json.dumps(outputs) + "\n"


class SemanticRoleLabelerPredictor(Predictor):
    pass


def load_predictor(
    model_id: str,
    pretrained_models: object = None,
    cuda_device: int = -1,
    overrides: str | Mapping[str, Any] | None = None,
) -> Predictor:
    """As in `allennlp_models.pretrained`."""
    return Predictor.from_path(model_id, cuda_device=cuda_device, overrides=overrides or "")


pretrained = SimpleNamespace(load_predictor=load_predictor)
