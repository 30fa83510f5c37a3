"""The end of decoding: the batches of a chunk as one record of frames, in the order of the text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from srlfast.core.options import Options
from srlfast.core.settings import GraphSettings
from srlfast.core.spec import PREDICATE, ModelSpec
from srlfast.pipeline.decode import Decoded
from srlfast.pipeline.encode import Windows
from srlfast.support.arrays import Floats, Ints, bounds_of, lengths_of, pick_groups

_NO_INTS, _NO_FLOATS = np.zeros(0, np.int64), np.zeros(0, np.float32)
_NO_PAIRS = _NO_INTS.reshape(0, 2)
_NOTHING = Decoded(
    _NO_PAIRS, _NO_FLOATS, _NO_INTS, _NO_INTS, _NO_INTS.reshape(0, 4), _NO_FLOATS, _NO_PAIRS
)


class Found(NamedTuple):
    """A chunk's frames and their arguments. Words count from the start of the chunk."""

    predicates: Ints  # [frames]
    verbs: Ints  # [frames, 2]: the start and exclusive end of V
    scores: Floats  # [frames]
    kinds: Ints  # [frames], or -1
    senses: Ints  # [frames], or -1
    frame_bounds: Ints  # [frames + 1], counting arguments
    spans: Ints  # [arguments, 2]
    roles: Ints  # [arguments]
    span_scores: Floats  # [arguments]
    head_bounds: Ints  # [arguments + 1]
    heads: Ints


def collect(
    windows: Windows,
    plan: Sequence[Ints],
    batches: Sequence[Decoded],
    spec: ModelSpec,
    options: Options,
) -> Found:
    """Join the batches, grow each V over its particle, and apply `min_score` and `kinds`."""
    joined = Decoded(*map(np.concatenate, zip(_NOTHING, *batches, strict=True)))
    row_counts = lengths_of([batch.scores for batch in batches])
    span_counts = lengths_of([batch.spans for batch in batches])
    # From here on, words count through all the windows, and rows through all the batches.
    in_plan = joined.predicates[:, 0] + bounds_of(lengths_of(plan))[:-1].repeat(row_counts)
    firsts = windows.encoded.bounds[np.concatenate([_NO_INTS, *plan])[in_plan]]
    predicates = firsts + joined.predicates[:, 1]
    rows = joined.spans[:, 0] + bounds_of(row_counts)[:-1].repeat(span_counts)
    spans, roles = joined.spans[:, 1:3] + firsts[rows, None], joined.spans[:, 3]

    verbs = predicates[:, None] + np.array([0, 1])
    is_particle = roles == spec.vocabularies.particle_role
    before = is_particle & (spans[:, 1] == predicates[rows])
    after = is_particle & (spans[:, 0] == predicates[rows] + 1)
    verbs[rows[before], 0], verbs[rows[after], 1] = spans[before, 0], spans[after, 1]

    # In 64 bits, so that a score that equals `min_score` as the caller saw it is kept.
    least = np.float64(options.min_score)
    wanted = joined.scores >= least
    if options.kinds:
        wanted &= np.isin(spec.vocabularies.kinds, options.kinds)[joined.kinds]
    wanted |= windows.encoded.marks[predicates] == PREDICATE
    wanted &= windows.owned[predicates]
    span_scores = calibrated(joined.span_scores, spec.settings.graph)
    is_argument = wanted[rows] & ~before & ~after & (span_scores >= least)

    places = windows.places[predicates]
    frames, arguments = np.flatnonzero(wanted), np.flatnonzero(is_argument)
    frames = frames[places[frames].argsort()]
    arguments = arguments[np.lexsort((spans[arguments, 0], places[rows[arguments]]))]
    counts = np.bincount(rows[arguments], minlength=len(places))[frames]
    head_counts = lengths_of([batch.heads for batch in batches])
    headed = joined.heads[:, 0] + bounds_of(span_counts)[:-1].repeat(head_counts)
    picked, head_bounds = pick_groups(
        bounds_of(np.bincount(headed, minlength=len(rows))), arguments
    )
    return Found(
        places[frames],
        _in_chunk(verbs[frames], windows.places),
        joined.scores[frames],
        joined.kinds[frames],
        joined.senses[frames],
        bounds_of(counts),
        _in_chunk(spans[arguments], windows.places),
        roles[arguments],
        span_scores[arguments],
        head_bounds,
        windows.places[(joined.heads[:, 1] + firsts[rows[headed]])[picked]],
    )


def calibrated(scores: Floats, settings: GraphSettings) -> Floats:
    """Platt's scaling: sigmoid(slope logit(score) + shift)."""
    if (settings.score_slope, settings.score_shift) == (1, 0):
        return scores
    clipped = scores.astype(np.float64).clip(1e-6, 1 - 1e-6)
    logits = settings.score_slope * np.log(clipped / (1 - clipped)) + settings.score_shift
    scaled: Floats = np.exp(-np.logaddexp(0, -logits)).astype(np.float32)
    return scaled


def _in_chunk(spans: Ints, places: Ints) -> Ints:
    last = np.array([0, 1])  # an exclusive end is mapped as the word before it
    moved: Ints = places[spans - last] + last
    return moved
