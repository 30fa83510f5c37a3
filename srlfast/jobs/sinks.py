"""Where a job's bytes go: a stream, or a file that survives being killed.

A file grows as `OUT.partial` and takes its name only when it is whole. After each chunk the
journal `.OUT.srlfast` records how many bytes are sound. It stays as the receipt of a finished job.
"""

import json
import os
import re
import stat
import sys
from contextlib import ExitStack, suppress
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from typing import IO, Any

from srlfast.errors import OptionError
from srlfast.jobs.writers import OutputFormat
from srlfast.support.files import OWNER_READ_WRITE, compressed, copy_mode, replacing
from srlfast.support.paths import check_overwrite

JOURNAL_VERSION = 1
_AFRESH = "give --overwrite to start again"
_GO_ON = "add --allow-model-change to parse the rest with this model, "
PLACEMENT, ROWS = "backend or precision", "rows or columns"
PLAIN_ROWS: list[Any] = [None, [], False, False]  # ROWS in a journal that is older than that key
_DAMAGE = ValueError, KeyError, TypeError, AttributeError, RecursionError
_OF_THE_MODEL = {"model", PLACEMENT}  # an upgrade can change either


@dataclass
class Tally:
    """How far a job has come."""

    chunk_size: int
    records: int = 0
    checksum: int = 0  # of those records, since a pipe cannot be fingerprinted beforehand
    documents: int = 0
    sentences: int = 0
    frames: int = 0
    rejected: int = 0
    output_bytes: int = 0
    reject_bytes: int = 0
    finished: bool = False

    def __post_init__(self) -> None:
        if not (self.chunk_size and all(isinstance(n, int) and n >= 0 for n in astuple(self))):
            raise ValueError("a tally holds counts")


def journal_of(out: Path) -> Path:
    return out.with_name(f".{out.name}.srlfast")


def begun_as(out: Path) -> dict[str, Any]:
    """The identity in the journal of `out`, if it has a sound one."""
    with suppress(OSError, *_DAMAGE):  # opening the sink says what is wrong
        return dict(json.loads(journal_of(out.resolve()).read_bytes())["job"])
    return {}


def is_output(file: Path) -> bool:
    """Whether a job's journal stands beside it, and it has not been replaced since."""
    name = re.sub(r"\.(partial|rejects\.jsonl)$", "", file.name) or file.name
    journal = journal_of(file.with_name(name))
    with suppress(OSError, *_DAMAGE):
        tally = Tally(**json.loads(journal.read_bytes())["tally"])
        return name != file.name or not tally.finished or tally.output_bytes == file.stat().st_size
    return False


class StreamSink(ExitStack):
    def __init__(
        self, stream: IO[bytes], rejects: Path, output: OutputFormat, tally: Tally
    ) -> None:
        super().__init__()
        if output.finish:
            raise OptionError("Parquet cannot go to a stream; give -o FILE.parquet")
        self.tally, self.rejects = tally, rejects
        self.model_changes: list[dict[str, Any]] = []
        self._stream, self._head, self._tail = stream, output.head, output.tail

    def write(self, data: bytes, rejected: bytes) -> None:
        self._stream.write(self._head + data)
        self._stream.flush()
        self._head = b""
        if rejected:
            with self.rejects.open("ab") as file:
                file.write(rejected)

    def commit(self) -> None:
        pass

    def discard(self) -> None:
        pass

    def finish(self) -> None:
        self.write(self._tail(), b"")


class FileSink(ExitStack):
    def __init__(self, out: Path, rejects: Path, output: OutputFormat, tally: Tally) -> None:
        super().__init__()
        self.tally, self.rejects = tally, rejects
        self.model_changes: list[dict[str, Any]] = []
        self._out, self._output = out, output
        self._partial = out.with_name(f"{out.name}.partial")
        self._journal = journal_of(out)
        self._rejects_mode = 0o666

    def open(
        self, identity: dict[str, Any], resume: bool, overwrite: bool, any_model: bool
    ) -> None:
        """Start, or go on from a journal of the same `identity`, perhaps but for its model."""
        self._identity = json.loads(json.dumps(identity))
        out, partial = self._out, self._partial
        going_on = resume and self._journal.exists() and (partial.exists() or out.exists())
        if going_on:
            self.tally = self._read_journal(any_model)
            if self.tally.finished and not partial.exists():
                if out.stat().st_size != self.tally.output_bytes:
                    raise OptionError(f"{out} has changed since its job finished; {_AFRESH}")
                return
        else:
            if not overwrite and self._journal.exists() and partial.exists():
                raise OptionError(f"{partial} is unfinished; give --resume to go on, or {_AFRESH}")
            has_partial_data = partial.exists() and partial.stat().st_size
            check_overwrite([out, self.rejects, partial if has_partial_data else None], overwrite)
        out.parent.mkdir(parents=True, exist_ok=True)
        self._file = self.enter_context(partial.open("ab", buffering=0))
        _lock(self._file, out)
        copy_mode(out, partial, OWNER_READ_WRITE)
        if self.rejects.exists():  # it is deleted below if the job has no rejected record yet
            self._rejects_mode = stat.S_IMODE(self.rejects.stat().st_mode) | OWNER_READ_WRITE
        if self.tally.finished:  # killed between the journal's last entry and the rename
            self._publish()
            return
        if not going_on:
            self._save()
        for path, sound in (
            (partial, self.tally.output_bytes),
            (self.rejects, self.tally.reject_bytes),
        ):
            if (path.stat().st_size if path.exists() else 0) < sound:
                raise OptionError(f"{path} is shorter than the job left it; {_AFRESH}")
            if sound or path == partial:
                os.truncate(path, sound)
            else:
                path.unlink(missing_ok=True)
        if not self.tally.output_bytes:
            self.write(self._output.head, b"")

    def _read_journal(self, any_model: bool) -> Tally:
        try:
            journal = json.loads(self._journal.read_bytes())
            if journal["version"] > JOURNAL_VERSION:
                raise OptionError(f"{self._journal} is from a newer srlfast; upgrade, or {_AFRESH}")
            journal["job"].setdefault(ROWS, PLAIN_ROWS)
            changed = [k for k, value in journal["job"].items() if self._identity.get(k) != value]
            tally = Tally(**journal["tally"])
            self.model_changes = list(journal.get("model_changes", ()))
            if not all(isinstance(one["after_documents"], int) for one in self.model_changes):
                raise ValueError("a change of model has no place")
        except OptionError:
            raise
        except _DAMAGE as error:
            raise OptionError(f"{self._journal} is damaged; {_AFRESH}") from error
        only_model = set(changed) <= _OF_THE_MODEL
        if changed and not (only_model and any_model):
            raise OptionError(
                f"cannot resume {self._out}: its {' and '.join(changed)} changed; "
                f"repeat the first command, {_GO_ON * only_model}or {_AFRESH}"
            )
        if changed and not tally.finished:
            self.model_changes.append(
                {
                    "after_records": tally.records,
                    "after_documents": tally.documents,
                    "before": {key: journal["job"][key] for key in changed},
                    "after": {key: self._identity[key] for key in changed},
                }
            )
        return tally

    def _save(self) -> None:
        journal = {"version": JOURNAL_VERSION, "job": self._identity, "tally": asdict(self.tally)}
        journal["model_changes"] = self.model_changes
        with replacing(self._journal) as scratch:
            scratch.write_text(json.dumps(journal))

    def write(self, data: bytes, rejected: bytes) -> None:
        if not self._output.finish:
            data = compressed(self._out, data)
        self.tally.output_bytes += _append(self._file, data)
        if rejected:
            self.rejects.touch(self._rejects_mode)
            with self.rejects.open("ab", buffering=0) as file:
                self.tally.reject_bytes += _append(file, rejected)

    def commit(self) -> None:
        self._save()

    def discard(self) -> None:
        """Leave nothing of a job that has no result, so that a mended command can start."""
        self._file.close()
        for path in self._partial, self._journal, self.rejects:
            path.unlink(missing_ok=True)

    def finish(self) -> None:
        if self._output.finish:
            with replacing(self._out) as scratch:
                self._output.finish(self._partial, scratch)
            self.tally.output_bytes = self._out.stat().st_size
        else:
            self.write(self._output.tail(), b"")
        self.tally.finished = True
        self._save()
        self._publish()

    def _publish(self) -> None:
        self._file.close()
        if self._output.finish:
            self._partial.unlink()
        else:
            copy_mode(self._out, self._partial)
            self._partial.replace(self._out)


def _append(file: IO[bytes], data: bytes) -> int:
    rest = memoryview(data)
    while rest:
        rest = rest[file.write(rest) :]
    os.fsync(file.fileno())
    return len(data)


def _lock(file: IO[bytes], out: Path) -> None:
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise OptionError(f"another job is writing {out}; stop it, or wait for it") from None
        except OSError:
            pass  # some cluster file systems have no locks
