"""Find who did what to whom in files, folders or standard input."""

import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import replace
from pathlib import Path

from srlfast.cli import common
from srlfast.errors import OptionError
from srlfast.jobs import inputs, records, writers
from srlfast.jobs.local import Job, parse_files
from srlfast.pipeline.hosts import check_processes
from srlfast.pipeline.rows import FIELDS
from srlfast.support.files import check_encoding
from srlfast.support.paths import check_apart
from srlfast.views import allennlp

NAME = "parse"


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or int(match[1]) >= int(match[2]):
        raise ArgumentTypeError(f"{text!r} is not I/N with I from 0 to N - 1")
    return int(match[1]), int(match[2])


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help="files or folders (default: standard input)")
    add("--text", action="append", help="parse this text instead; may be repeated")
    add("--from", dest="layout", choices=inputs.LAYOUTS, help="default: by file name, else text")
    add("--text-field", metavar="NAME", help="in JSON lines, CSV and Parquet (default: text)")
    add("--id-field", metavar="NAME", help="passed through (default: id, if it is there)")
    common.add_encoding(parser)
    add("--to", choices=writers.FORMATS, help="default: by -o's name; text on a terminal; jsonl")
    add(
        "--rows", choices=FIELDS, help="of CSV, TSV, JSON lines or Parquet: a row for each of these"
    )
    add("--keep", type=common.names, default=[], metavar="A,B", help="input fields to carry along")
    add("--auxiliaries", action="store_true", help="show their frames in text and HTML")
    common.add_least_certain(parser)
    add("-o", "--out", type=Path, metavar="OUT", help="default: standard output")
    existing = parser.add_mutually_exclusive_group().add_argument
    existing("--resume", action="store_true", help="go on with an unfinished OUT")
    existing("--overwrite", action="store_true", help="replace an existing OUT")
    add(
        "--allow-model-change",
        action="store_true",
        help="with --resume, go on though the job began under another model or backend",
    )
    add("--on-error", choices=("raise", "skip"), default="raise", help="for a bad record")
    add("--rejects", type=Path, metavar="FILE", help="default: OUT.rejects.jsonl")
    add("--shard", type=_shard, default=(0, 1), metavar="I/N", help="every Nth record, from I")
    add("--ray", nargs="?", const="local", metavar="ADDRESS", help="run on Ray, to Parquet")
    common.add_processes(parser)
    common.add_model_options(parser)


def _source(arguments: Namespace, files: list[str]) -> records.Source:
    source = records.Source(
        arguments.layout,
        arguments.text_field or "text",
        arguments.id_field,
        arguments.encoding,
        tuple(dict.fromkeys(arguments.keep)),
    )
    layouts = {file: inputs.layout_of(file, source) for file in files}
    if arguments.to == "allennlp":  # whose own input is JSON lines with the field `sentence`
        source = replace(
            source, limit=allennlp.MAX_CHARACTERS, or_sentence=not arguments.text_field
        )
        if not {"csv", "parquet"} & {*layouts.values()}:
            field = arguments.text_field or "sentence"
            source = replace(source, layout=arguments.layout or "jsonl", text_field=field)
    plain = [file for file in files if inputs.layout_of(file, source) in ("text", "lines")]
    if plain and (arguments.text_field or arguments.id_field or arguments.keep):
        raise OptionError(
            f"{plain[0]} is read as plain text, with no fields; give --from jsonl or csv"
        )
    check_encoding(source.encoding)
    return source


def _output(arguments: Namespace, out: Path | None, keep: tuple[str, ...]) -> writers.Output:
    name = arguments.to or ("parquet" if arguments.ray else None)
    if not name and not out and sys.stdout.isatty() and (arguments.rows or keep):
        name = "csv"
    name = name or writers.default_format(out, sys.stdout.isatty())
    return writers.Output(
        name, arguments.rows, keep, arguments.auxiliaries, arguments.least_certain
    )


def _check(arguments: Namespace) -> None:
    if arguments.text and (arguments.files or arguments.keep):
        raise OptionError(
            "give files or --text, not both"
            if arguments.files
            else "--text has no fields to --keep; give a file"
        )
    if arguments.allow_model_change and not arguments.resume:
        raise OptionError("--allow-model-change lets a job go on; give --resume too")
    if arguments.resume and arguments.least_certain is not None:
        raise OptionError("--least-certain writes only at the end, so it cannot --resume; drop one")
    if arguments.processes > 1 and arguments.ray:
        raise OptionError("--ray starts its own processes; drop --processes")
    if arguments.processes > 1 and arguments.least_certain is not None:
        raise OptionError(
            "--least-certain ranks all the sentences in one process; drop --processes"
        )
    check_processes(arguments.processes)
    if not arguments.text and not arguments.files and sys.stdin.isatty():
        raise OptionError('no input; give a file, a pipe, or --text "Mia fixed the fence."')


def run(arguments: Namespace) -> None:
    _check(arguments)
    texts, paths = arguments.text, arguments.files
    out = None if str(arguments.out) == "-" else arguments.out
    outputs = [Path(f"{out}{end}") for end in ("", ".partial", ".rejects.jsonl") if out]
    outputs += [arguments.rejects] if arguments.rejects else []
    files = [] if texts else inputs.list_files(paths or ["-"], outputs)
    check_apart([*files, *common.model_files(arguments.model)], outputs)
    source = _source(arguments, files)
    job = Job(
        files,
        source,
        common.model_options(arguments),
        _output(arguments, out, source.keep),
        out,
        arguments.rejects,
        named=len(files) > 1 or any(Path(path).is_dir() for path in paths),
        skip_bad=arguments.on_error == "skip",
        resume=arguments.resume,
        overwrite=arguments.overwrite,
        shard=arguments.shard,
        allow_model_change=arguments.allow_model_change,
        processes=arguments.processes,
    )
    if arguments.ray:
        from srlfast.jobs.cluster import parse_files_on_ray

        common.say(parse_files_on_ray(job, arguments.ray))
        return
    given = [
        (records.accept("--text", at, source, None, text), 0)
        for at, text in enumerate(texts or (), 1)
    ]
    summary = parse_files(job, given)
    if out or "rejected" in summary or (sys.stderr.isatty() and not sys.stdout.isatty()):
        common.say(summary)
