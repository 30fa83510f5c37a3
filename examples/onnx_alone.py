"""Run an exported word-graph model with onnxruntime and tokenizers alone.

    python examples/onnx_alone.py MODEL_FOLDER Mia fixed the fence .

It is written for a transformer encoder and the BES schema, as the built-in models have.
"""

import json
import math
import os
import sys
from functools import partial
from pathlib import Path

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when onnxruntime is imported

import numpy as np
import onnxruntime
from tokenizers import Tokenizer


def make_inputs(folder: Path, config: dict, words: list[str]) -> dict[str, np.ndarray]:
    tokenizer, ids = Tokenizer.from_file(str(folder / "tokenizer.json")), config["transformer"]
    if hasattr(tokenizer, "compile"):  # tokenizers 1.x
        encode = partial(tokenizer.compile().encode, encode_special_tokens=True)
    else:
        tokenizer.encode_special_tokens, encode = True, tokenizer.encode
    pieces, first, last = [ids["start_id"]], [0], [0]
    for word in words:
        own = encode(" " + word, add_special_tokens=False).ids or [ids["unknown_id"]]
        first.append(len(pieces))
        pieces += [*own[:-1][:7], own[-1]]
        last.append(len(pieces) - 1)
    pieces.append(ids["end_id"])
    ones = {"piece_mask": [1] * len(pieces), "marks": [1] * len(first)}
    arrays = {"pieces": pieces, "first": first, "last": last, **ones}
    return {name: np.array([values], np.int64) for name, values in arrays.items()}


def best_spans(gain: np.ndarray, predicate: int) -> list[tuple[int, int, int]]:
    """The (start, end, role) spans with the largest total of `gain`, [words, roles, S B E]."""
    best: list[tuple[float, list[tuple[int, int, int]]]] = [(0.0, [])]  # for each prefix
    for end in range(1, len(gain) + 1):
        options = [best[-1]]
        for start in range(predicate + 1 if end > predicate else 0, end):
            by_role = (
                gain[start, :, 0] if end - start == 1 else gain[start, :, 1] + gain[end - 1, :, 2]
            )
            total, spans = best[start]
            options.append((total + by_role.max(), [*spans, (start, end, int(by_role.argmax()))]))
        best.append(max(options, key=lambda option: option[0]))
    return best[-1][1]


def parse(folder: Path, words: list[str]) -> dict[int, list[tuple[str, int, int]]]:
    """Each predicate's (role, start, end) arguments."""
    config = json.loads((folder / "srlfast.json").read_text())
    roles = json.loads((folder / "vocabularies.json").read_text())["roles"]
    session = onnxruntime.InferenceSession(folder / "model.int8.onnx")
    outputs = session.run(["predicates", "edges", "labels"], make_inputs(folder, config, words))
    frames = {}
    for (_, predicate), edges, labels in zip(*outputs, strict=True):
        labels = labels.reshape(len(words), len(roles), 3)
        log_p = labels - np.logaddexp(0, -edges)[:, None, None]
        frames[int(predicate)] = arguments = []
        for start, end, role in best_spans(labels + edges[:, None, None], predicate):
            tags = (0, 0) if end - start == 1 else (1, 2)
            score = math.exp(min(log_p[start, role, tags[0]], log_p[end - 1, role, tags[1]]))
            if score >= config["settings"]["graph"]["threshold"]:
                arguments.append((roles[role], start, end))
    return frames


if __name__ == "__main__":
    print(json.dumps(parse(Path(sys.argv[1]), sys.argv[2:])))
