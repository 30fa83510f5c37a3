"""Reading a corpus of any known format, recognised from its content, and writing one."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path

from srlfast.corpus import brackets, conll05, conll12, conllu, deep_srl, ewt, lsgn, parsed_output
from srlfast.corpus.columns import BRACKET_CELL, Lines, split_cells
from srlfast.corpus.sentence import LabelledSentence
from srlfast.errors import InputError
from srlfast.support.files import StrPath, ending, read_lines, write_text
from srlfast.support.paths import files_below, report_left_out

Reader = Callable[[str, Lines], Iterator[LabelledSentence]]
Writer = Callable[[Iterable[LabelledSentence]], Iterator[str]]

WRITERS: dict[str, Writer] = {
    "ewt": ewt.write,
    "conll05": conll05.write,
    "props": conll05.write_props,
    "conll12": conll12.write,
    "conllu-bes": partial(conllu.write, style="bes"),
    "conllu-be": partial(conllu.write, style="be"),
    "conllu-bio": partial(conllu.write, style="bio"),
    "lsgn": lsgn.write,
    "deep-srl": deep_srl.write,
    "brackets": brackets.write,
}
_IN_FOLDERS = ("gold_conll", ".props", ".conll", ".conllu", ".brackets")
_PLAIN_LINES = 200  # in brackets without their marker, the first predicate comes within so many


def _recognise(line: str) -> Reader | None:
    """The reader for a file whose first line, comments aside, is `line`."""
    cells = split_cells(line)
    if line.startswith(conll12.MARKERS):
        return conll12.read
    if re.match(r'\s*\{\s*"', line):
        return parsed_output.read if parsed_output.is_ours(line) else lsgn.read
    if line.startswith(brackets.MARKER):
        return brackets.read
    if "|||" in cells[1:]:
        return deep_srl.read
    if cells[-1] == "-" or BRACKET_CELL.fullmatch(cells[-1]):
        if len(cells) >= 8 and cells[1].isdecimal() and cells[2].isdecimal():
            return conll12.read if len(cells) >= 12 and "*" not in cells[8] else ewt.read
        return conll05.read
    return conllu.read if re.match(r"1(-\d+)?(\t[^\t]*){9}", line) else None


def _from_first_row(lines: Lines) -> tuple[tuple[int, str] | None, Lines]:
    """The first line that is neither blank nor a comment, and the lines from there on."""
    rest = iter(lines)
    rows = (pair for pair in rest if pair[1].strip())
    first = next((pair for pair in rows if pair[1][0] != "#" or _recognise(pair[1])), None)
    return first, chain([first] if first else [], rest)


def parse_corpus(path: str, lines: Lines) -> Iterator[LabelledSentence]:
    first, lines = _from_first_row(lines)
    if first is None:
        return iter(())
    number, line = first
    if re.match(r"document[,\t]id[,\t](sentence|text)[,\t]", line):
        raise InputError(f"{path}: CSV is no corpus; parse with --rows documents --to jsonl")
    untagged = deep_srl.read if re.match(r"\d+ ", line) else None  # only an index and words
    top = list(islice(lines, _PLAIN_LINES))
    reader, lines = _recognise(line), chain(top, lines)
    is_marked = line.startswith(("#", "{"))
    if not (reader and is_marked) and any(brackets.PREDICATE.search(text) for _, text in top):
        reader = brackets.read
    reader = reader or untagged
    if reader is None:
        raise InputError(
            f"{path}:{number}: {line[:60]!r} starts no corpus format that srlfast reads; "
            "remove any title above the first row, and save the file without commas or quotes"
        )
    return reader(path, lines)


def _read_file(path: Path, encoding: str) -> Iterator[LabelledSentence]:
    if ending(path) == ".parquet":
        return parsed_output.read_parquet(str(path))
    path = conll05.find_twin(path, "words", "props") or path
    sentences = parse_corpus(str(path), read_lines(path, encoding))
    if words := conll05.find_twin(path, "props", "words"):
        return conll05.add_words(sentences, str(words), read_lines(words, encoding))
    return sentences


def looks_like_corpus(path: StrPath, encoding: str = "utf-8") -> bool:
    """Whether the first line is a corpus's row, and not prose."""
    if Path(path).is_dir() or conll05.find_twin(Path(path), "words", "props"):
        return True
    first, _ = _from_first_row(read_lines(path, encoding))
    return bool(first and _recognise(first[1]))


def _in_folder(folder: Path) -> tuple[list[Path], list[Path]]:
    """The corpus files, and the others that are neither hidden nor a `.props` file's words."""
    found = [file for file in files_below(folder) if file.name[0] != "."]
    is_read = {
        f: re.sub(r"\.(gz|bz2|xz)$", "", f.name.lower()).endswith(_IN_FOLDERS) for f in found
    }
    others = [f for f in found if not (is_read[f] or conll05.find_twin(f, "words", "props"))]
    return [file for file in found if is_read[file]], others


def corpus_files(*paths: StrPath | None) -> list[Path]:
    """Every file that `read_corpus` opens for these."""
    named = [Path(path) for path in paths if path]
    files = [file for path in named for file in (_in_folder(path)[0] if path.is_dir() else [path])]
    twins = (
        conll05.find_twin(file, *pair)
        for file in files
        for pair in (("props", "words"), ("words", "props"))
    )
    return [*files, *filter(None, twins)]


def read_corpus(
    path: StrPath, encoding: str = "utf-8", need_words: bool = True
) -> list[LabelledSentence]:
    """Read a file, or the corpus files below a folder in name order."""
    path = Path(path)
    files, others = _in_folder(path) if path.is_dir() else ([path], [])
    sentences = [sentence for file in files for sentence in _read_file(file, encoding)]
    if not sentences:
        raise InputError(
            f"{path}: no sentences; give a corpus file, or a folder with files that end in "
            + ", ".join(_IN_FOLDERS)
        )
    report_left_out(others, f"files that do not end in {', '.join(_IN_FOLDERS)}")
    if need_words and not all(any(sentence.words) for sentence in sentences):
        raise InputError(
            f"{path}: a .props file has no words; keep its .words twin beside it or in ../words"
        )
    return sentences


def keep_documents(sentences: list[LabelledSentence], ids: StrPath) -> list[LabelledSentence]:
    """The sentences of the documents that a file lists, one to a line, by path or bare name."""

    def bare(document: str) -> str:
        return re.sub(r"\.\w*(conll|skel|conllu)$", "", document.strip().rpartition("/")[2])

    wanted = {bare(line) for _, line in read_lines(ids)}
    kept = [sentence for sentence in sentences if bare(sentence.document) in wanted]
    if not kept:
        raise InputError(f"{ids}: no document matches; list ids such as {sentences[0].document}")
    return kept


def write_corpus(path: StrPath, sentences: Iterable[LabelledSentence], layout: str) -> None:
    write_text(path, "".join(WRITERS[layout](sentences)))
