"""Build the open training corpus from its two public repositories."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from srlfast.cli import common
from srlfast.support.paths import check_overwrite

NAME = "data"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("corpus", choices=["ewt"])
    parser.add_argument("--out", type=Path, default=Path("data/ewt"), metavar="DIR")
    where = "as a folder, an archive or a URL (default: download it)"
    parser.add_argument("--propbank", metavar="SOURCE", help=f"propbank-release {where}")
    parser.add_argument("--treebank", metavar="SOURCE", help=f"UD_English-EWT {where}")
    common.add_overwrite_option(parser)


def run(arguments: Namespace) -> None:
    from srlfast.corpus.build_ewt import PROPBANK, SPLITS, TREEBANK, build_ewt, get_split_path

    check_overwrite((get_split_path(arguments.out, split) for split in SPLITS), arguments.overwrite)
    sources = arguments.propbank or PROPBANK, arguments.treebank or TREEBANK
    for split, counts in build_ewt(*sources, arguments.out).items():
        kept = counts.pop("sentences")
        left_out = "".join(f"; left out {count} {what}" for what, count in counts.items())
        print(f"{get_split_path(arguments.out, split)}: {kept:,} sentences{left_out}")
    print("The corpus is under CC BY-SA 4.0. Credit PropBank and UD English EWT when you share it.")
