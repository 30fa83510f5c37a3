"""The public entry point: text or words in, frames out."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar, overload

from srlfast.errors import InputError, InputTypeError, OptionError
from srlfast.frames import Document, Sentence
from srlfast.support import checks
from srlfast.support.checks import Passage
from srlfast.support.collector import without_collecting
from srlfast.support.files import StrPath

if TYPE_CHECKING:  # NumPy and Numba are imported when a model is loaded, and not before
    from srlfast.pipeline.flow import Pipeline

Context = TypeVar("Context")
Text = str | Mapping[str, Any]
OnError = Literal["raise", "skip"] | Callable[[Any, InputError], object]


class Parser:
    """A loaded model. Make one with `Parser.load`; share it between threads, or pickle it."""

    def __init__(self, pipeline: "Pipeline") -> None:
        self._pipeline = pipeline

    @classmethod
    def load(
        cls,
        model: StrPath | None = None,
        *,
        device: str = "auto",
        backend: str = "auto",
        precision: str = "auto",
        threads: int | None = None,
        batch_tokens: int | None = None,
        min_score: float = 0.0,
        kinds: Iterable[str] | None = None,
    ) -> "Parser":
        """Load `fast-en` (the default), `tiny-en` or a model folder. Nothing is downloaded."""
        with without_collecting():
            from srlfast.pipeline.loading import load_pipeline

            pipeline = load_pipeline(
                model,
                device=device,
                backend=backend,
                precision=precision,
                threads=threads,
                batch_tokens=batch_tokens,
                min_score=min_score,
                kinds=kinds,
            )
        return cls(pipeline)

    def __reduce__(self) -> tuple[Any, ...]:
        folder, options = self._pipeline.folder, asdict(self._pipeline.options)
        if folder.is_built_in:  # it may be installed elsewhere on the machine that unpickles
            return partial(_load_built_in, folder.path.name, **options), ()
        return partial(Parser.load, folder.path, **options), ()

    def __repr__(self) -> str:
        pipeline = self._pipeline
        return f"<Parser {pipeline.folder.about.get('name')}: {pipeline.runtime.placement}>"

    @overload
    def parse(self, text: Text) -> Document: ...  # type: ignore[overload-overlap]
    @overload
    def parse(self, text: Iterable[Text]) -> list[Document]: ...
    def parse(self, text: Text | Iterable[Text]) -> Document | list[Document]:
        """Parse one text into a `Document`, or a list of texts into a list in the same order."""
        passages = checks.checked_texts(text, "text")
        documents = [document for document, _ in self._pipeline.documents(passages)]
        return documents[0] if checks.is_one_text(text) else documents

    @overload
    def pipe(
        self, texts: Iterable[Text], on_error: OnError = ..., *, as_tuples: Literal[False] = ...
    ) -> Iterator[Document]: ...
    @overload
    def pipe(
        self,
        texts: Iterable[tuple[Text, Context]],
        on_error: OnError = ...,
        *,
        as_tuples: Literal[True],
    ) -> Iterator[tuple[Document, Context]]: ...
    def pipe(
        self, texts: Iterable[Any], on_error: OnError = "raise", *, as_tuples: bool = False
    ) -> Iterator[Any]:
        """Parse a stream of any length lazily, in order and in flat memory.

        A bad text raises after all the documents before it, is skipped with a warning, or goes
        to the function `on_error(item, error)`. With `as_tuples`, (text, context) pairs go in
        and (document, context) pairs come out.
        """
        if on_error not in ("raise", "skip") and not callable(on_error):
            raise OptionError(f"on_error is {on_error!r}; give 'raise', 'skip' or a function")
        items = checks.as_iterable(texts, "texts", "an iterable of strings")
        pairs = self._pipeline.documents(_passages(items, on_error, as_tuples))
        return pairs if as_tuples else (document for document, _ in pairs)

    def parse_tokens(
        self, sentences: Iterable[Sequence[str]], predicates: Iterable[Sequence[int]] | None = None
    ) -> list[Sentence]:
        """Parse sentences that are already split into words, with exactly `predicates` if given."""
        words = checks.checked_sentences(sentences)
        given = None if predicates is None else checks.checked_predicates(predicates, words)
        return self._pipeline.sentences(words, given)

    def parse_table(
        self,
        texts: Text | Iterable[Text],
        rows: Literal["arguments", "events", "documents"] = "arguments",
    ) -> dict[str, list[Any]]:
        """Parse texts into columns of equal length, for `pandas.DataFrame` or `pyarrow.table`.

        The columns are those of `Document.to_records`, `id` and those of `Event`, or those of
        `Document.to_dict`.
        """
        return self._pipeline.table(checks.checked_texts(texts, "texts"), rows)


def _load_built_in(name: str, **options: Any) -> Parser:
    """Pickles name this function. A folder of the user's may have the model's name too."""
    from srlfast import store

    return Parser.load(store.BUILT_IN.with_name(name), **options)


def pipeline_of(parser: Parser) -> "Pipeline":
    """For srlfast's own modules, when a caller hands them a `Parser`. It is not public."""
    return parser._pipeline


def _passages(items: Iterable[Any], on_error: OnError, as_tuples: bool) -> Iterator[Passage]:
    for index, item in enumerate(items):
        place = f"texts[{index}]"
        try:
            if as_tuples and not (isinstance(item, tuple | list) and len(item) == 2):
                raise InputTypeError(f"{place}: expected (text, context), got {checks.shown(item)}")
            text, context = item if as_tuples else (item, None)
            passage = checks.checked_text(text, place, context)
        except InputError as error:
            if on_error == "raise":
                raise
            if on_error == "skip":
                warnings.warn(f"skipped {error}", stacklevel=2)
            else:
                on_error(item, error)
        else:
            yield passage
