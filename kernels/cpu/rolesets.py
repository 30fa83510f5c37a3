"""Choosing each predicate's sense in Numba. `SenseIndex.candidates` is the plain reference."""

import numpy as np
from numpy.typing import NDArray

from srlfast.core.senses import OTHER_KIND, PARTICLE_ELSEWHERE, PARTICLE_IN_VERB, SLOTS
from srlfast.kernels.cpu.jit import compiled, kernel
from srlfast.support.arrays import Floats, Ints


@kernel
def _holds(words: Ints, start: int, end: int, wanted: int) -> bool:
    for word in range(start, end):  # noqa: SIM110, since Numba compiles no generator
        if words[word] == wanted:
            return True
    return False


@compiled
def choose_senses(
    form_bounds: Ints,
    form_entries: Ints,
    entry_kinds: Ints,
    entry_bounds: Ints,
    sense_rolesets: Ints,
    sense_priors: NDArray[np.float64],
    sense_particles: Ints,
    forms: Ints,
    particles: Ints,
    bounds: Ints,
    predicates: Ints,
    kinds: Ints,
    verb_spans: Ints,
    slots: Floats,
    chosen: Ints,
    slot_scores: Floats,
) -> None:
    """chosen[row] = argmax of prior + kind's fit + particle's bonus + slot; -1 if unknown.

    The first seven arrays are a `SenseTable`. `forms` and `particles` number each word of the
    batch. `verb_spans` are the C-V spans, as (row, start, end, role) and by row.

    Training passes `slot_scores`, [rows, SLOTS] and filled with minus infinity, to receive the best
    score in each slot. Parsing passes an array without rows.
    """
    last_span = 0
    for row in range(len(predicates)):
        first, end = bounds[predicates[row, 0]], bounds[predicates[row, 0] + 1]
        word, first_span = first + predicates[row, 1], last_span
        while last_span < len(verb_spans) and verb_spans[last_span, 0] == row:
            last_span += 1
        best, chosen[row] = -np.inf, -1
        if forms[word] < 0:
            continue
        for place in range(form_bounds[forms[word]], form_bounds[forms[word] + 1]):
            entry = form_entries[place]
            fit = 0.0 if kinds[row] < 0 or kinds[row] == entry_kinds[entry] else OTHER_KIND
            for sense in range(entry_bounds[entry], entry_bounds[entry + 1]):
                score, particle = sense_priors[sense] + fit, sense_particles[sense, 0]
                if particle >= 0:
                    inside = particles[word] == particle
                    for span in range(first_span, last_span):
                        start, stop = first + verb_spans[span, 1], first + verb_spans[span, 2]
                        inside |= _holds(particles, start, stop, particle)
                    score += PARTICLE_IN_VERB if inside else PARTICLE_ELSEWHERE
                    for number in range(sense_particles.shape[1]):
                        needed = sense_particles[sense, number]
                        if needed >= 0 and not _holds(particles, first, end, needed):
                            score = -np.inf
                roleset = sense_rolesets[sense]
                score += slots[row, roleset % SLOTS]
                if len(slot_scores) and score > slot_scores[row, roleset % SLOTS]:
                    slot_scores[row, roleset % SLOTS] = score
                # Of two lemmas with one roleset and one score, the later wins.
                tied = chosen[row] >= 0 and score == best and roleset == sense_rolesets[chosen[row]]
                if score > best or tied:
                    best, chosen[row] = score, sense
