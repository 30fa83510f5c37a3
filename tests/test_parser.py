import dataclasses
import itertools
import json
import multiprocessing
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from srlfast import Document, Parser, SrlfastError
from srlfast.bench.prose import make_sentences
from srlfast.core.propositions import frame_spans
from srlfast.corpus.bio import from_tags, to_tags
from srlfast.text.lexicon import PIECES, SIZE
from support import ewt, roles_of, structure

TEXT = "Mia fixed the fence. It had fallen."


def test_who_did_what_to_whom(parser):
    first, second = parser.parse(TEXT).sentences
    assert first.tokens == ("Mia", "fixed", "the", "fence", ".")
    assert roles_of(first, "fixed") == {"ARG0": "Mia", "ARG1": "the fence"}
    assert [(f.text, f.kind) for f in second.frames] == [("had", "auxiliary"), ("fallen", "verb")]


def test_the_second_built_in_model_loads_and_travels_by_name(tmp_path, monkeypatch):
    tiny = Parser.load("tiny-en", kinds=["verb"])
    first, second = tiny.parse(TEXT).sentences
    assert roles_of(first, "fixed") == {"ARG0": "Mia", "ARG1": "the fence"}
    assert [(f.roleset, f.arguments[0].heads) for f in second.frames] == [("fall.01", (0,))]
    pickled = pickle.dumps(tiny)
    assert b"builtin" not in pickled.replace(b"builtins", b"")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tiny-en").mkdir()  # the user's own folder must not take its place
    assert pickle.loads(pickled).parse(TEXT) == tiny.parse(TEXT)


def test_particles(parser):
    joined, apart = parser.parse("She picked up the box. She picked the box up.").sentences
    assert roles_of(joined, "picked up") == {"ARG0": "She", "ARG1": "the box"}
    assert roles_of(apart, "picked") == {"ARG0": "She", "ARG1": "the box", "C-V": "up"}


def test_results_are_immutable_and_travel(parser):
    document = parser.parse({"id": 7, "text": TEXT})
    assert document.id == 7
    assert Document.from_dict(json.loads(json.dumps(document.to_dict()))) == document
    assert pickle.loads(pickle.dumps(document)) == document
    with pytest.raises(dataclasses.FrozenInstanceError):
        document.sentences[0].frames[0].start = 3


def test_a_frame_as_plain_data(parser):
    document = parser.parse(TEXT)
    plain = document.sentences[0].frames[0].to_dict()
    assert plain == json.loads(json.dumps(document.to_dict()))["sentences"][0]["frames"][0]
    assert (plain["text"], plain["arguments"][0]["text"]) == ("fixed", "Mia")


def test_a_table_has_the_records_as_columns(parser):
    import pandas
    import pyarrow

    texts = [{"id": 7, "text": TEXT}, "", "!!!", {"id": 8, "text": "We left."}]
    records = [record for document in parser.parse(texts) for record in document.to_records()]
    columns = parser.parse_table(texts)
    assert list(columns) == list(records[0])
    listed = [record | {"heads": list(record["heads"])} for record in records]
    assert pyarrow.table(columns).to_pylist() == listed
    assert pandas.DataFrame(columns).equals(pandas.DataFrame(records))
    assert parser.parse_table(TEXT) == parser.parse_table([TEXT], rows="arguments")
    assert parser.parse_table([]) == parser.parse_table(["!!!"]) == {name: [] for name in columns}


def test_empty_input_keeps_its_place(parser):
    documents = parser.parse(["", "   \n", "Mia left.", "!!!"])
    assert [sum(len(s.frames) for s in d.sentences) for d in documents] == [0, 0, 1, 0]
    assert parser.parse("") == Document(None, "", ())
    assert parser.parse([]) == parser.parse_tokens([]) == list(parser.pipe([])) == []
    assert [s.tokens for s in parser.parse_tokens([[], ["Go"], [""]])] == [(), ("Go",), ("",)]


@pytest.mark.parametrize("odd", [("", "\u200b"), (" ", "\ud800"), ("\x00", "\ufeff")])
def test_words_without_pieces_shift_nothing(parser, odd):
    (sentence,) = parser.parse_tokens([["Lena", *odd, "sold", "the", "boat"]])
    assert len(sentence.tokens) == 6
    assert structure(sentence) == [(3, 3, 4, [("ARG0", 0, 1), ("ARG1", 4, 6)])]


def test_a_word_of_hundreds_of_pieces_shifts_nothing(parser):
    url = "https://a.example/" + "x1/" * 500
    (sentence,) = parser.parse_tokens([["At", url, ",", "she", "sold", "the", "boat"]])
    assert roles_of(sentence, "sold").items() >= {("ARG0", "she"), ("ARG1", "the boat")}


def test_special_tokens_stay_text(pipeline):
    transformer = pipeline.spec.transformer
    special = {transformer.start_id, transformer.end_id, transformer.padding_id}
    for word in "[SEP]", "[CLS]", "[PAD]":
        (ids,) = pipeline.lexicon.look_up([word])
        assert not special & set(ids[PIECES][: ids[SIZE]].tolist())


def check_offsets_and_spans(document):
    text = document.text
    for sentence in document.sentences:
        assert tuple(text[start:end] for start, end in sentence.offsets) == sentence.tokens
        for frame in sentence.frames:
            assert frame.start <= frame.predicate < frame.end
            for span in frame, *frame.arguments:
                assert text[span.char_start : span.char_end] == span.text
                assert span.char_start == sentence.offsets[span.start][0]
                assert 0 <= span.score <= 1
            spans = frame_spans(frame)  # BIO holds them all only if none overlap
            tags = to_tags(spans, len(sentence.tokens))
            assert [s[:3] for s in from_tags(enumerate(tags))] == [s[:3] for s in spans]
    kept = "".join(token for sentence in document.sentences for token in sentence.tokens)
    assert kept == "".join(text.replace("\u200b", " ").replace("\ufeff", " ").split())


def test_offsets_are_those_of_the_string_as_given(parser):
    document = parser.parse("  Zoë didn’t\u00a0buy 🙂 the\r\n“blue” van.")
    check_offsets_and_spans(document)
    assert roles_of(document.sentences[0], "buy")["ARGM-NEG"] == "n’t"


FRAGMENTS = st.sampled_from(
    ["Mia ", "sold ", "it", "n’t ", ". ", "\r\n", '"', "gave up ", "\ud800"]
)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(FRAGMENTS | st.text(max_size=6), max_size=14).map("".join))
def test_any_string_parses_with_exact_offsets(parser, text):
    check_offsets_and_spans(parser.parse(text))


@pytest.mark.parametrize(
    "text",
    ["12.5 | 7 | 3%\n4 | 9 | 1%", "for (i = 0; i < n; i++) f(i);", "a" * 50_000, "." * 50_000],
)
def test_text_that_is_not_prose(parser, text):
    check_offsets_and_spans(parser.parse(text))


@pytest.fixture(scope="module")
def sure():
    return Parser.load(device="cpu", min_score=0.9)


def predicates_of(document):
    return [frame.text for sentence in document.sentences for frame in sentence.frames]


def test_a_threshold_removes_the_frames_of_code_like_the_generated_lines(sure):
    texts = [
        "| Item | 2023 | 2024 |\n| Sales | 12.5 | 14.1 |\n| Costs | 9.0 | 9.7 |",
        "def run(self, x): return self.map(x) + load(y)",
        "import os; print(os.path.join(a, b))",
        "SELECT id, name FROM users WHERE age > 21 ORDER BY name;",
        "https://a.example/buy/now?id=3\nhttp://b.example/help\nwww.c.example/sell.html",
        "Select the users, and order them by name.",
    ]
    assert list(map(predicates_of, sure.parse(texts))) == [[], [], [], [], [], ["Select", "order"]]
    table = sure.parse(BARE_TABLE)
    assert not any(frame.arguments for s in table.sentences for frame in s.frames)


BARE_TABLE = "Q1 Q2 Q3\nRevenue 1,204 1,377 1,410\nCosts 980 1,002 1,115"


@pytest.mark.parametrize(
    "text",
    [
        "fn build(&mut self) -> Result<Vec<u8>, Error> { self.parts.drain(..).collect() }",
        "(defun walk (tree) (cond ((null tree) nil) (t (append (walk (car tree))))))",
        ".panel:hover { display: block; float: left; transform: rotate(3deg); }",
        "mov eax, [ebp+8] ; push ebx ; call 0x4011f0 ; pop ebx",
        r"\begin{table}[h] \label{tab:cost} \input{results} \end{table}",
        '10.0.0.7 - - [02/Mar/2024:10:01:44] "GET /search?q=help HTTP/1.1" 200 512',
        "=IF(MATCH(A2,B:B,0)>1,COUNT(C2:C9),ROUND(D2,2))",
        "df %>% filter(score > 3) %>% arrange(cost) %>% select(name)",
        BARE_TABLE,
    ],
)
def test_a_threshold_removes_the_frames_of_notations_that_training_never_generates(sure, text):
    assert predicates_of(sure.parse(text)) == []


@pytest.mark.parametrize(
    ("text", "verb"),
    [(f"Mia opened {'x' * 20} yesterday.", "opened"), ("Set max_retries = 5 to fix it.", "Set")],
)
def test_prose_with_an_identifier_is_still_prose(parser, text, verb):
    assert verb in predicates_of(parser.parse(text))


LOST = pytest.mark.xfail(strict=True, reason="the built-in model loses this phrase in a loop")


@pytest.mark.parametrize(
    "clause", ["the dog barked and ", pytest.param("the committee met and ", marks=LOST)]
)
def test_a_long_sentence_has_frames_from_start_to_end(parser, clause):
    document = parser.parse(clause * 400)
    check_offsets_and_spans(document)
    (sentence,) = document.sentences
    found = {frame.predicate for frame in sentence.frames}
    assert len(found & set(range(2, 1600, 4))) >= 390
    assert {2, 1598} <= found
    assert sum(bool(frame.arguments) for frame in sentence.frames) >= 200
    assert 0.5 < max(frame.score for frame in sentence.frames) < 1
    (given,) = parser.parse_tokens([sentence.tokens], predicates=[range(0, 1600, 7)])
    assert [frame.predicate for frame in given.frames] == list(range(0, 1600, 7))


def test_a_text_past_the_limit_is_refused(parser):
    with pytest.raises(SrlfastError, match="limit is 10,000,000"):
        parser.parse(["Fine.", "a " * 5_000_001])


@pytest.mark.parametrize("source", ["generated", "ewt"])
def test_the_batch_does_not_matter(parser, source):
    texts = (text.split() for text in make_sentences(500))
    sentences = [s.words for s in ewt("dev")] if source == "ewt" else list(texts)
    order = random.Random(0).sample(range(len(sentences)), len(sentences))
    together = dict(zip(order, parser.parse_tokens([sentences[at] for at in order]), strict=True))
    alone = [parser.parse_tokens([words])[0] for words in sentences]
    assert [together[at].tokens for at in range(len(alone))] == list(map(tuple, sentences))
    differing = sum(structure(together[at]) != structure(one) for at, one in enumerate(alone))
    assert differing <= len(sentences) // 1000


def test_given_predicates_are_exactly_the_frames(parser):
    words = ["Mia", "wants", "to", "leave", ""]
    parsed = parser.parse_tokens([words] * 3, predicates=[[3], [], [4, 0, 0]])
    assert [[frame.predicate for frame in s.frames] for s in parsed] == [[3], [], [0, 4]]
    assert roles_of(parsed[0], "leave") == {"ARG0": "Mia"}


def test_kinds_and_min_score(parser):
    text = "Their refusal to pay angered the owner."
    (sentence,) = parser.parse(text).sentences
    assert [frame.text for frame in sentence.frames] == ["refusal", "pay", "angered"]
    (verbs,) = Parser.load(device="cpu", kinds=["verb"]).parse(text).sentences
    assert verbs.frames == sentence.frames[1:]
    scores = sorted(a.score for f in sentence.frames for a in f.arguments)
    (sure,) = Parser.load(device="cpu", min_score=scores[1]).parse(text).sentences
    kept = [a.score for f in sure.frames for a in f.arguments]
    assert 0 < len(kept) < len(scores)
    assert min(kept) >= scores[1]


def test_senses(parser):
    texts = ["She runs a bakery.", "She runs every morning.", "Mia sold it.", "He gave up smoking."]
    bakery, morning, sold, gave = (d.sentences[0].frames[0] for d in parser.parse(texts))
    assert [(f.lemma, f.roleset) for f in (bakery, morning)] == [
        ("run", "run.01"),
        ("run", "run.02"),
    ]
    assert [argument.description for argument in sold.arguments] == ["seller", "thing sold"]
    assert (gave.lemma, gave.roleset.partition(".")[0]) == ("give", "give_up")
    ((unknown,),) = (s.frames for s in parser.parse_tokens([["We", "florped", "it"]], [[1]]))
    assert (unknown.lemma, unknown.roleset, unknown.arguments[0].description) == (None, None, None)


@pytest.mark.parametrize(
    ("text", "roleset"),
    [
        ("They cut taxes.", "cut.02"),
        ("They raised taxes.", "raise.01"),
        ("They raised money.", "raise.02"),
    ],
)
def test_the_object_settles_the_sense(parser, text, roleset):
    assert [frame.roleset for frame in parser.parse(text).sentences[0].frames] == [roleset]


def test_heads_are_content_words_and_each_conjunct_has_one(parser):
    (sentence,) = parser.parse("The teachers and their pupils met in the park.").sentences
    heads = [[sentence.tokens[at] for at in a.heads] for a in sentence.frames[0].arguments]
    assert heads == [["teachers", "pupils"], ["park"]]


def test_no_numbered_role_stands_twice_in_a_frame(parser):
    rng, words = random.Random(0), " ".join(make_sentences(40)).split()
    jumbled = parser.parse_tokens([rng.choices(words, k=20) for _ in range(200)])
    frames = [frame for sentence in jumbled for frame in sentence.frames]
    numbered = [[a.role for a in frame.arguments if a.role[3:].isdigit()] for frame in frames]
    assert sum(map(len, numbered)) > 200
    assert all(len(roles) == len(set(roles)) for roles in numbered)


def test_capitals_and_copulas(parser):
    headline = "Council Backs Plan To Close Two Bridges"
    cased, capitals, soup = (
        d.sentences[0] for d in parser.parse([headline, headline.upper(), "The soup is cold."])
    )
    assert structure(cased) == structure(capitals)
    assert {"Backs", "Close"} <= {frame.text for frame in cased.frames}
    assert roles_of(soup, "is") == {"ARG1": "The soup", "ARG2": "cold"}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: p.parse(None), "expected a string, got None"),
        (lambda p: p.parse(b"x"), "decode it first"),
        (lambda p: p.parse(["a", 3]), r"texts\[1\]: expected a string"),
        (lambda p: p.pipe("text"), "expected an iterable of strings"),
        (lambda p: p.pipe([], on_error="ignore"), "'raise', 'skip'"),
        (lambda p: p.parse_tokens(["Mia", "left"]), "expected a list of words"),
        (lambda p: p.parse_tokens([["Mia", None]]), r"sentences\[0\]\[1\]"),
        (lambda p: p.parse_tokens([["Go"]], predicates=[[1]]), "out of range"),
        (lambda p: p.parse_tokens([["Go"]], predicates=[[-1]]), "out of range"),
        (lambda p: p.parse_tokens([["Go"]], predicates=[0]), "list of word indices"),
        (lambda p: p.parse_tokens([["Go"]], predicates=[[0.0]]), "a word index"),
        (lambda p: p.parse_tokens([["Go"]], predicates=[]), "0 lists for 1"),
        (lambda p: p.parse_table(["a", 3]), r"texts\[1\]: expected a string"),
        (lambda p: p.parse_table(["a"], rows="frames"), "give 'arguments'"),
        (lambda p: Parser.load(device="gpu"), "cuda:N"),
        (lambda p: Parser.load(threads=0), "1 or more"),
        (lambda p: Parser.load(kinds=["verbs"]), "verb, auxiliary"),
        (lambda p: Parser.load(min_score=50), "from 0 to 1"),
        (lambda p: Parser.load(device="cpu", backend="torch", precision="int8"), "has no int8"),
        (lambda p: Document.from_dict({"text": ""}), "to_dict"),
    ],
)
def test_errors_say_what_was_expected(parser, call, message):
    with pytest.raises(SrlfastError, match=message):
        call(parser)


def test_pipe_is_lazy_and_passes_context():
    source = (("Mia left.", n) for n in itertools.count())
    pairs = Parser.load(device="cpu", batch_tokens=32).pipe(source, as_tuples=True)
    assert [context for _, context in itertools.islice(pairs, 250)] == list(range(250))
    assert next(source)[1] < 600


def test_pipe_loses_nothing_before_a_bad_text(parser):
    texts, seen = ["One.", "Two.", None, "Four."], []
    with pytest.raises(SrlfastError, match=r"texts\[2\]"):
        for document in parser.pipe(texts):
            seen.append(document.text)
    assert seen == texts[:2]
    with pytest.warns(UserWarning, match=r"skipped texts\[2\]"):
        assert len(list(parser.pipe(texts, on_error="skip"))) == 3
    assert len(list(parser.pipe(texts, on_error=lambda item, error: seen.append(item)))) == 3
    assert seen[-1] is None


def test_word_caches_are_bounded(parser, pipeline, monkeypatch):
    monkeypatch.setattr("srlfast.text.lexicon._MAX_CACHED", 50)
    parser.parse([f"Mia sold w{n}." for n in range(200)])
    assert len(pipeline.lexicon) <= 50


def test_eight_threads_share_a_parser(parser):
    batches = [make_sentences(30)[start::3] for start in range(3)] * 4
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(parser.parse, batches)) == list(map(parser.parse, batches))


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_process_pool(parser, method):
    texts = make_sentences(30)
    expected = parser.parse(texts)
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply_async(parser.parse, [texts]).get(120) == expected


def test_a_parser_inherited_through_fork(parser):
    texts, context = make_sentences(30), multiprocessing.get_context("fork")
    expected, queue = (parser.parse(texts), list(map(parser.parse, texts))), context.Queue()

    def work():
        queue.put((parser.parse(texts), list(map(parser.parse, texts))))

    context.Process(target=work, daemon=True).start()
    assert queue.get(timeout=120) == expected
