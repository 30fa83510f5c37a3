"""The directory of teacher labels: a manifest, and one file for each `PART_SIZE` sentences."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from rich.progress import Progress

from srlfast import store
from srlfast.core.options import Options
from srlfast.errors import ModelError, OptionError
from srlfast.support.arrays import bounds_of, owners
from srlfast.support.files import replacing, write_text
from srlfast.training.dataset.arrays import UNKNOWN
from srlfast.training.distillation.labelling import Ensemble, Sentences, merge_label_sets
from srlfast.training.distillation.labels import LabelSet, TeacherLabels, convert_labels

LABELS_VERSION = 1
PART_SIZE = 1000  # sentences: the maximum that a killed run labels again
MANIFEST = "labels.json"
_RESTART_HINT = "pass another directory as --labels, or delete this one"


class LabelStore:
    """The labels of `sentences`, numbered as in `label_set`. A complete one needs no `teachers`."""

    def __init__(
        self,
        directory: Path,
        sentences: Sentences,
        teachers: Sequence[store.ModelFolder],
        label_set: LabelSet,
    ) -> None:
        self._directory, self._teachers, self._label_set = directory, teachers, label_set
        self._parts = {
            directory / f"{start // PART_SIZE:06}.npz": sentences[start : start + PART_SIZE]
            for start in range(0, len(sentences), PART_SIZE)
        }
        expected: dict[str, Any] = {"text": _hash_sentences(sentences)}
        if teachers:
            fingerprints = [teacher.files[store.WEIGHTS] for teacher in teachers]
            expected["teacher"] = fingerprints if len(teachers) > 1 else fingerprints[0]
        if not (directory / MANIFEST).exists():
            self._write_manifest(expected)
        self._stored_label_set = self._read_manifest(expected)

    def write_missing_parts(self, options: Options, progress: Progress) -> None:
        if not (missing_paths := [path for path in self._parts if not path.exists()]):
            return
        if not self._teachers:
            raise OptionError(
                f"{missing_paths[0]}: not labelled yet; pass --teacher to finish {self._directory}"
            )
        ensemble = Ensemble(self._teachers, options)
        for path in progress.track(missing_paths, description="labelling the text"):
            write_part(path, ensemble.label_sentences(self._parts[path]))

    def read_parts(self) -> Iterator[tuple[Sentences, TeacherLabels]]:
        for path, sentences in self._parts.items():
            labels = read_part(path, sum(map(len, sentences)))
            yield sentences, convert_labels(labels, self._stored_label_set, self._label_set)

    def _write_manifest(self, identity: dict[str, Any]) -> None:
        directory = self._directory
        if not self._teachers:
            raise OptionError(
                f"{directory} contains no teacher labels; pass --teacher to make them"
            )
        if directory.exists() and (directory.is_file() or any(directory.glob("[!.]*"))):
            raise OptionError(
                f"{directory} exists and contains no teacher labels; pass a new one as --labels"
            )
        label_set = merge_label_sets(self._teachers)
        self._check_label_set(", ".join(str(t.path) for t in self._teachers), label_set)
        manifest = {"version": LABELS_VERSION, "labels": "model-made", **identity}
        write_text(directory / MANIFEST, json.dumps(manifest | label_set._asdict()))

    def _read_manifest(self, expected: dict[str, Any]) -> LabelSet:
        directory, path = self._directory, self._directory / MANIFEST
        try:
            manifest = json.loads(path.read_bytes())
            if manifest["version"] > LABELS_VERSION:
                raise ModelError(f"{path}: version {manifest['version']} is newer; upgrade srlfast")
            mismatches = [key for key, value in expected.items() if value != manifest[key]]
            label_set = LabelSet(*(manifest[key] for key in LabelSet._fields))
        except (ValueError, KeyError, TypeError) as error:
            raise ModelError(f"{path}: corrupt ({error!r}); {_RESTART_HINT}") from error
        if "text" in mismatches:
            raise OptionError(
                f"{directory}: these labels were made for other text; {_RESTART_HINT}"
            )
        if mismatches:
            raise OptionError(
                f"{directory}: these labels were made by other teachers; pass those in the same "
                f"order, omit --teacher if the labels are complete, {_RESTART_HINT}"
            )
        self._check_label_set(str(directory), label_set)
        return label_set

    def _check_label_set(self, location: str, label_set: LabelSet) -> None:
        unknown_roles = set(label_set.roles) - set(self._label_set.roles)
        if unknown_roles or label_set.schema != self._label_set.schema:
            cause = f"role {min(unknown_roles)}" if unknown_roles else f"schema {label_set.schema}"
            raise OptionError(
                f"{location}: another label set, with the {cause}, which the student lacks; "
                "train the teacher on the student's corpus and schema"
            )


def _hash_sentences(sentences: Sentences) -> str:
    return hashlib.sha256(json.dumps(sentences).encode()).hexdigest()


def write_part(path: Path, labels: TeacherLabels) -> None:
    """Records are sorted by sentence, and `sizes` counts each sentence's predicates and links."""
    predicates, links = labels.predicates, labels.links
    rows, link_rows = (np.argsort(array[:, 0], kind="stable") for array in (predicates, links))
    counts = (np.bincount(a[:, 0], minlength=len(labels.is_labelled)) for a in (predicates, links))
    with replacing(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez_compressed(
            file,
            allow_pickle=False,
            sizes=np.stack([labels.is_labelled, *counts], 1).astype(np.int32),
            predicates=predicates[rows, 1:].astype(np.int16),
            scores=labels.scores[rows].astype(np.float16),
            rolesets=labels.rolesets[rows],
            links=links[link_rows, 1:].astype(np.int16),
            weights=labels.weights[link_rows].astype(np.float16),
            arcs=np.stack([labels.parents, labels.conjuncts]).astype(np.int16),
        )


def read_part(path: Path, word_count: int) -> TeacherLabels:
    try:
        with np.load(path) as part:
            sizes, scores = part["sizes"], part["scores"].astype(np.float32)
            # Version 0.1.0 stored neither rolesets nor arcs, and version 0.2.0 no arcs.
            rolesets = part.get("rolesets", np.full(len(scores), ""))
            parents, conjuncts = part.get("arcs", np.full((2, word_count), UNKNOWN))
            return TeacherLabels(
                sizes[:, 0] > 0,
                np.column_stack([owners(bounds_of(sizes[:, 1])), part["predicates"]]),
                scores,
                rolesets,
                np.column_stack([owners(bounds_of(sizes[:, 2])), part["links"]]),
                part["weights"].astype(np.float32),
                parents,
                (parents != UNKNOWN).astype(np.float32),
                conjuncts,
            )
    except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
        raise ModelError(
            f"{path}: corrupt ({error}); delete it to label its sentences again"
        ) from error
