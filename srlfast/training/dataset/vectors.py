"""Pretrained word vectors in GloVe's text format."""

from collections.abc import Collection

import numpy as np
import torch
from torch import Tensor

from srlfast.core.settings import EncoderSettings
from srlfast.core.spec import FIRST_ID
from srlfast.errors import InputError
from srlfast.support.files import read_lines


def _is_number(cell: str) -> bool:
    return cell.lstrip("-").replace(".", "", 1).replace("e-", "", 1).isdecimal()


def read_vectors(
    settings: EncoderSettings, needed: Collection[str]
) -> tuple[tuple[str, ...], Tensor]:
    """The file's first `vectors_limit` words and the `needed` ones, in lower case, and their table.

    The table starts with zero rows for padding, unknown words and Root, and has unit variance.
    """
    path, width = settings.vectors, settings.vectors_width
    vectors: dict[str, np.ndarray] = {}
    for number, line in read_lines(path):
        cells = line.rstrip().replace("\t", " ").split(" ")
        if not line.strip() or (number == 1 and len(cells) == 2 and cells[0].isdecimal()):
            continue  # word2vec's header gives the count and the width
        if len(cells) > width + 1 and vectors and not _is_number(cells[1]):
            continue  # GloVe has a few words with spaces in them
        if len(cells) != width + 1:
            remedy = "mend the line" if vectors else f"set encoder.vectors_width={len(cells) - 1}"
            raise InputError(f"{path}:{number}: {len(cells) - 1} numbers, not {width}; {remedy}")
        word = cells[0].lower()
        if word not in vectors and (len(vectors) < settings.vectors_limit or word in needed):
            try:
                vectors[word] = np.array(cells[1:], np.float32)
            except ValueError as error:
                raise InputError(f"{path}:{number}: {error}; mend the line") from error
    if not vectors:
        raise InputError(f"{path}: no usable vectors; give lines of a word and {width} numbers")
    table = torch.from_numpy(np.stack(list(vectors.values())))
    return tuple(vectors), torch.cat(
        [torch.zeros(FIRST_ID, width), table / table.std().clamp(1e-6)]
    )
