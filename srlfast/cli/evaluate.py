"""Score the model, or a file of predictions, against a gold corpus."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from srlfast.cli import common
from srlfast.support.paths import check_apart, check_overwrite

NAME = "eval"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("gold", metavar="GOLD", help="a corpus file or folder")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--pred", metavar="FILE", help="score this file instead of the model")
    source.add_argument(
        "--given-predicates", action="store_true", help="give the model the gold predicates"
    )
    source.add_argument(
        "--end-to-end", action="store_true", help="even if the corpus marks other predicates"
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead of tables")
    parser.add_argument("--props", metavar="FILE", help="write the predictions for srl-eval.pl")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the breakdowns")
    common.add_overwrite_option(parser)
    common.add_encoding(parser)
    common.add_model_options(parser)


def run(arguments: Namespace) -> None:
    from srlfast.corpus.formats import corpus_files, read_corpus, write_corpus
    from srlfast.pipeline.loading import load_pipeline
    from srlfast.scoring import evaluation
    from srlfast.views.figure import check_can_plot
    from srlfast.views.scores import plot_scores, score_tables

    read = [*corpus_files(arguments.gold, arguments.pred), *common.model_files(arguments.model)]
    check_apart(read, [arguments.props, arguments.plot])
    check_overwrite([arguments.props, arguments.plot], arguments.overwrite)
    if arguments.plot:
        check_can_plot(arguments.plot)
    gold = read_corpus(arguments.gold, arguments.encoding, need_words=not arguments.pred)
    setting = evaluation.Setting(None, [])
    if arguments.pred:
        predicted = read_corpus(arguments.pred, arguments.encoding, need_words=False)
        result = evaluation.judge(gold, evaluation.aligned(gold, predicted, arguments.pred))
        setting.notes.extend(evaluation.suspect_ends(result))
    else:
        pipeline = load_pipeline(**common.model_options(arguments))
        if not arguments.end_to_end:
            setting = evaluation.choose_setting(pipeline.spec, gold, arguments.given_predicates)
        result = evaluation.evaluate(pipeline, gold, setting.predicates)
    report = evaluation.report(result)
    report |= {"given_predicates": setting.predicates is not None, "notes": setting.notes}
    common.show(report, score_tables(report), arguments.json)
    if arguments.props:
        write_corpus(arguments.props, evaluation.for_official_script(gold, result.found), "props")
    if arguments.plot:
        plot_scores(report, arguments.plot)
