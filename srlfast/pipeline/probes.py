"""A few batches on which a fast runtime is compared with the reference."""

from collections.abc import Sequence

import numpy as np

from srlfast.core.spec import Inputs, ModelSpec
from srlfast.pipeline.batch import pad_batch
from srlfast.pipeline.encode import Given, encode_lists, to_windows
from srlfast.text.lexicon import Lexicon
from srlfast.text.samples import SAMPLES


def one_batch(lexicon: Lexicon, sentences: Sequence[Sequence[str]], given: Given = None) -> Inputs:
    windows = to_windows(encode_lists(lexicon, sentences, given), lexicon.spec)
    return pad_batch(windows.encoded, lexicon.spec)


def single_batches(lexicon: Lexicon, sentences: Sequence[Sequence[str]]) -> list[Inputs]:
    """A batch for each window, so that none has padding."""
    windows = to_windows(encode_lists(lexicon, sentences), lexicon.spec).encoded
    members = np.arange(len(windows.bounds) - 1)[:, None]
    return [pad_batch(windows.pick(alone), lexicon.spec) for alone in members]


def probe_batches(spec: ModelSpec, sentences: Sequence[Sequence[str]] = SAMPLES) -> list[Inputs]:
    """A ragged batch; the same with given predicates; one sentence; and one with no predicate."""
    lexicon, one = Lexicon(spec), slice(1, 2) if len(sentences) > 1 else slice(1)
    given = [sorted({len(words) // 3, len(words) // 2}) for words in sentences]
    # The first window only, since `to_windows` drops a sentence that is given no predicate.
    bare = encode_lists(lexicon, [sentences[0][: spec.settings.graph.window]], [[]])
    return [
        one_batch(lexicon, sentences),
        one_batch(lexicon, sentences, given),
        one_batch(lexicon, sentences[one], given[one]),
        pad_batch(bare, spec),
    ]
