"""Write a corpus in another format."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from srlfast.cli import common
from srlfast.corpus.convert import convert
from srlfast.corpus.formats import WRITERS, corpus_files, keep_documents, read_corpus
from srlfast.corpus.parsed_output import least_certain
from srlfast.support.paths import check_apart, check_overwrite

NAME = "convert"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="IN", help="a corpus file or folder, in any format")
    parser.add_argument("out", type=Path, metavar="OUT", help="gzipped if it ends in .gz")
    parser.add_argument("--to", required=True, choices=WRITERS)
    parser.add_argument("--documents", metavar="FILE", help="keep the document ids in this list")
    common.add_least_certain(parser)
    common.add_overwrite_option(parser)
    common.add_encoding(parser)


def run(arguments: Namespace) -> None:
    check_apart([*corpus_files(arguments.source), arguments.documents], [arguments.out])
    check_overwrite([arguments.out], arguments.overwrite)
    sentences = read_corpus(arguments.source, arguments.encoding, arguments.to != "props")
    if arguments.documents:
        sentences = keep_documents(sentences, arguments.documents)
    if arguments.least_certain is not None:
        sentences = least_certain(sentences, arguments.least_certain)
    lost = convert(sentences, arguments.out, arguments.to)
    predicates = sum(len(sentence.propositions) for sentence in sentences)
    common.say(f"wrote {arguments.out}: {len(sentences):,} sentences, {predicates:,} predicates")
    for sort, count in lost.items():
        common.say(f"{arguments.to} cannot hold {count:,} of the {sort} as they were")
