"""Constructions that are rare in edited prose, generated from the arguments of real frames.

The teachers label the output as they label any other text. Only `generate_minimal_sentences` has
labels, which it copies from its source frames.
"""

import ast
import random
import re
import sysconfig
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import lemminflect

from srlfast.core.propositions import Proposition, Span
from srlfast.corpus.sentence import LabelledSentence
from srlfast.text.sentences import split_sentences

MAX_PER_VERB = 8  # sentences of one construction, so that frequent verbs do not dominate
NAMES_PER_ROLESET = 4
MAX_PHRASE_WORDS, MAX_SENTENCE_WORDS = 6, 100
DETERMINERS = {"a", "an", "the", "its", "his", "her", "their"}
PRONOUNS = {"i", "we", "you", "they", "he", "she", "it", "this", "that", "who", "which", "what"}
PARTICLES = {"up", "down", "out", "off", "over", "back", "away", "in", "on", "through", "around"}
ADJUNCT_ROLES = "ARG2", "ARGM-TMP", "ARGM-LOC", "ARGM-MNR"
REPORTING_VERBS = {"say", "add", "argue", "note", "warn", "insist", "claim", "write", "explain"}
REPORTING_VERBS |= {"believe", "suggest", "contend", "maintain", "report", "admit", "conclude"}
REPORTING_VERBS |= {"hold", "submit", "assert", "allege", "predict", "stress"}
CONTROL_VERBS = "promised", "promised", "asked", "told", "persuaded", "urged", "allowed"
SPEAKERS = "he", "she", "officials", "police", "a witness", "the judge", "the ministry", "analysts"
IDENTIFIERS = "{a}_{b}", "{a}_{n}_{b}.{e}", "{a}-{n}.{e}", "{a}.{b}()", "--{a}-{b}", "{a}{B}"
IDENTIFIERS += "{a}_{b} = {n}", "/{a}/{b}.{e}", "{a}@{b}.example", "{a}.example/{b}", "{x}", "#{x}"

Generated = Iterator[tuple[str, str]]  # construction, sentence


class Clause(NamedTuple):
    """The parts of an active verb's frame, as text. A missing part is empty."""

    lemma: str
    subject: str
    object: str
    adjunct: str
    particle: str

    def inflect_verb(self, tag: str) -> str:
        plural = re.search(r"(\b(I|we|you|they|people|police)|[^su]s)$| and ", self.subject, re.I)
        tag = "VB" if tag == "VBZ" and plural else tag
        return (*lemminflect.getInflection(self.lemma, tag), self.lemma)[0]


def join_phrases(*phrases: str) -> str:
    text = re.sub(r" (?=[,.?%)]|n't|'s\b)|(?<=[($]) ", "", " ".join(filter(None, phrases)))
    return re.sub(r"\w", lambda letter: letter[0].upper(), text.replace(" - ", "-"), count=1)


def remove_determiners(phrase: str) -> str:
    return " ".join(word for word in phrase.split() if word.lower() not in DETERMINERS)


def get_last_word(phrase: str) -> str:
    return phrase.rpartition(" ")[2].lower()


def lower_function_word(word: str) -> str:
    return word.lower() if word.lower() in DETERMINERS | PRONOUNS - {"i"} else word


def extract_clause(sentence: LabelledSentence, frame: Proposition) -> Clause | None:
    words, before, after, particle = sentence.words, {}, {}, ""
    for start, end, role, _ in frame.spans:
        if role in ("V", "C-V"):
            others = [words[index] for index in range(start, end) if index != frame.predicate]
            particle = " ".join([*particle.split(), *others])
        elif end - start <= MAX_PHRASE_WORDS:
            phrase = [lower_function_word(words[start]), *words[start + 1 : end]]
            if all(re.fullmatch(r"[\w'$%.-]+", word) for word in phrase):
                (before if start < frame.predicate else after)[role] = " ".join(phrase)
    adjunct = next((after[role] for role in ADJUNCT_ROLES if role in after), "")
    lemma = (frame.lemma or "").partition("_")[0]
    if not lemma.isalpha() or lemma == "be" or re.match(r"(to|that)\b", after.get("ARG1", "")):
        return None
    if particle and particle not in PARTICLES:
        return None
    if "ARG1" in after:
        return Clause(lemma, before.get("ARG0", ""), after["ARG1"], adjunct, particle)
    # As in `Prices rose`: only a sentence's sole verb is certain not to be a participle.
    verb_count = sum(other.kind in ("verb", "auxiliary") for other in sentence.propositions)
    start, end, role, _ = frame.spans[0]
    if verb_count == 1 and (start, end) == (0, frame.predicate) and role in before:
        return Clause(lemma, before[role], "", after.get("ARG2", adjunct), particle)
    return None


def generate_identifier(clause: Clause, rng: random.Random) -> str:
    a, b = rng.choices([*re.findall(r"[a-z]{3,}", " ".join(clause[1:]).lower()), "new"], k=2)
    noise = "".join(rng.choices(rng.choice(("abcdef0123456789", "qxzkvw")), k=rng.randint(5, 24)))
    suffix, number = rng.choice(("pdf", "csv", "py", "docx", "json", "zip")), rng.randint(1, 2030)
    return rng.choice(IDENTIFIERS).format(a=a, b=b, B=b.title(), n=number, e=suffix, x=noise)


def transform_clause(clause: Clause, names: list[str], rng: random.Random) -> Generated:
    lemma, subject, theme, adjunct, particle = clause
    adjunct, verb = rng.choice((adjunct, "")), clause.inflect_verb(rng.choice(("VBD", "VBZ")))
    past = clause.inflect_verb("VBD")
    if particle:
        if theme:
            opening = (subject or rng.choice(names), past) if rng.random() < 0.8 else (lemma,)
            yield f"particle {particle}", join_phrases(*opening, theme, particle, adjunct, ".")
        return
    if theme:
        phrase = rng.choice((theme, remove_determiners(theme)))
        yield "imperative", join_phrases(lemma, phrase, adjunct, ".")
        opening = (subject, verb) if subject and rng.random() < 0.6 else (lemma,)
        identifier = generate_identifier(clause, rng)
        yield "identifier", join_phrases(*opening, identifier, clause.adjunct, ".")
    if not subject:
        return
    yield "short", join_phrases(subject, verb, theme, adjunct, ".")
    is_plural = clause.inflect_verb("VBZ") == lemma
    inverted = rng.choice(("did", "will", "can", "do" if is_plural else "does")), subject, lemma
    question = join_phrases(rng.choice(("", "why", "when", "how")), *inverted, theme, "?")
    if theme and rng.random() < 0.5:
        question = join_phrases(rng.choice(("what", "what", "who")), *inverted, adjunct, "?")
    speaker = rng.choice((rng.choice(SPEAKERS), rng.choice(names)))
    quoted = f'"{question}" {speaker} {rng.choice(("asked", "asked", "said", "wondered"))}.'
    yield "question", quoted if rng.random() < 0.2 else question
    if subject.lower() not in PRONOUNS:
        phrases = subject, clause.inflect_verb("VBZ"), theme, adjunct
        yield "headline", join_phrases(*map(remove_determiners, phrases))
    if theme and rng.random() < 0.1:
        controller = rng.choice(names), rng.choice(CONTROL_VERBS), rng.choice(names)
        yield "control", join_phrases(*controller, "to", lemma, theme, ".")


class ClauseIndex:
    """Transitive clauses by the last word of their subject and of their object."""

    def __init__(self, clauses: Iterable[Clause]) -> None:
        self.by_subject: dict[str, list[Clause]] = defaultdict(list)
        self.by_object: dict[str, list[Clause]] = defaultdict(list)
        for clause in clauses:
            if clause.subject and clause.object and not clause.particle:
                self.by_subject[get_last_word(clause.subject)].append(clause)
                self.by_object[get_last_word(clause.object)].append(clause)

    def combine_clauses(self, clause: Clause, rng: random.Random) -> Generated:
        _, subject, theme, _, particle = clause
        if particle or not (subject and theme) or get_last_word(theme) in PRONOUNS:
            return
        tag = rng.choice(("VBD", "VBD", "VBZ"))
        others = rng.choices(self.by_object[get_last_word(theme)], k=2)
        verbs = [clause._replace(lemma=c.lemma).inflect_verb(tag) for c in (clause, *others)]
        if len(set(verbs)) == 3 and rng.random() < 0.3:
            coordination = verbs[0], ",", verbs[1], "and", verbs[2]
            yield "coordination", join_phrases(subject, *coordination, theme, ".")
        if subject.lower() in PRONOUNS:
            return
        other = rng.choice(self.by_subject[get_last_word(subject)])
        if other.lemma != clause.lemma and rng.random() < 0.2:
            attribution = rng.choice(SPEAKERS), "said", rng.choice(("", "Friday", "on Tuesday"))
            statement = subject, clause.inflect_verb("VBD"), theme
            participle = other.inflect_verb("VBG"), other.object
            yield "attribution", join_phrases(*statement, ",", *attribution, ",", *participle, ".")
        if (others := self.by_subject.get(get_last_word(theme))) and rng.random() < 0.2:
            other = rng.choice(others)
            phrases = subject, clause.inflect_verb("VBG"), theme, other.inflect_verb("VBG")
            yield "caption", join_phrases(*map(remove_determiners, (*phrases, other.object)))


def move_speaker(sentence: LabelledSentence, frame: Proposition) -> Generated:
    """`She said that prices rose` becomes `Prices, she said, rose.`"""
    words, spans = sentence.words, {span.role: span for span in frame.spans}
    speaker, statement = spans.get("ARG0"), spans.get("ARG1")
    if frame.lemma not in REPORTING_VERBS or not set('"“”').isdisjoint(words):
        return
    if not (speaker and statement and speaker.end == frame.predicate == statement.start - 1):
        return
    start = statement.start + (words[statement.start] == "that")
    subject_ends = (
        span.end
        for other in sentence.propositions
        for span in other.spans
        if span.start == start and span.role in ("ARG0", "ARG1") and span.end <= other.predicate
    )
    split = max((end for end in subject_ends if end < statement.end), default=None)
    if split is not None and speaker.end - speaker.start <= MAX_PHRASE_WORDS:
        first, *rest = words[speaker.start : frame.predicate + 1]
        attribution = ",", lower_function_word(first), *rest, ","
        text = join_phrases(*words[start:split], *attribution, *words[split : statement.end], ".")
        yield "speaker", text


def list_names(sentences: list[LabelledSentence]) -> list[str]:
    """The one-word agents that never occur in lower case."""
    lower_case_words = {word for sentence in sentences for word in sentence.words if word.islower()}
    spans = ((s, span) for s in sentences for p in s.propositions for span in p.spans)
    agents = {" ".join(s.words[span.start : span.end]) for s, span in spans if span.role == "ARG0"}
    return sorted(a for a in agents if a.isalpha() and a.lower() not in lower_case_words)


def generate_minimal_sentences(gold: list[LabelledSentence]) -> Iterator[LabelledSentence]:
    """`Name verbed .` for each roleset that is used with a subject as its sole numbered argument.

    Prose has few such sentences, and without them a model reads some verbs as surnames.
    """
    rng, names, rolesets = random.Random(0), list_names(gold), set()
    for sentence, frame in ((s, p) for s in gold for p in s.propositions):
        spans = [span for span in frame.spans if re.fullmatch(r"ARG\d|C-V|V", span.role)]
        if len(spans) != 2 or frame.kind not in ("verb", None) or frame.roleset in rolesets:
            continue
        subject, verb = sorted(spans)
        clause = Clause((frame.roleset or "").partition(".")[0], "", "", "", "")
        is_adjacent = verb[:2] == (subject.end, subject.end + 1) and subject.end == frame.predicate
        if not (is_adjacent and clause.lemma.isalpha()):
            continue
        past, word = clause.inflect_verb("VBD"), sentence.words[frame.predicate]
        is_participle = word == clause.inflect_verb("VBN") and subject.role != "ARG0"
        if word in (past, clause.inflect_verb("VBZ")) and not is_participle:
            rolesets.add(frame.roleset)
            labels = Span(0, 1, subject.role), Span(1, 2, "V")
            frames = (frame._replace(predicate=1, spans=labels, kind="verb"),)
            for name in rng.sample(names, NAMES_PER_ROLESET):
                tags = "NNP", "VBD", "."
                yield LabelledSentence((name, past, "."), frames, "minimal", 0, tags, ("*",) * 3)


def generate_constructions(sentences: list[LabelledSentence], limit: int) -> Iterator[str]:
    """At most `limit` sentences of each construction."""
    rng, counts = random.Random(0), Counter[object]()
    frames = [(s, p) for s in sentences for p in s.propositions if p.kind == "verb"]
    rng.shuffle(frames)
    clauses = [extract_clause(*pair) for pair in frames]
    index = ClauseIndex(filter(None, clauses))
    names = list_names(sentences)
    for (sentence, frame), clause in zip(frames, clauses, strict=True):
        generated = [*move_speaker(sentence, frame)]
        if clause:
            generated += *transform_clause(clause, names, rng), *index.combine_clauses(clause, rng)
        for construction, text in generated:
            verb_limit = limit // 10 if construction == "speaker" else MAX_PER_VERB
            if counts[construction] < limit and counts[construction, frame.lemma] < verb_limit:
                counts.update([construction, (construction, frame.lemma)])
                yield text


def recombine_arguments(corpus: list[LabelledSentence], count: int) -> Iterator[str]:
    """Sentences of `corpus` in which one frame has arguments from other uses of its roleset."""
    rng, phrases = random.Random(0), defaultdict(list)

    def get_slots(sentence: LabelledSentence, frame: Proposition) -> Iterator[tuple[Span, object]]:
        for span in frame.spans if frame.lemma != "be" else ():  # a copula selects no arguments
            if re.fullmatch(r"ARG\d|ARGM-(TMP|LOC|MNR|ADV|PRP|CAU)", span.role):
                position = span.start == 0, span.end <= frame.predicate
                yield span, (frame.roleset, sentence.words[frame.predicate], span.role, position)

    for sentence in corpus:
        for frame in sentence.propositions:
            for span, slot in get_slots(sentence, frame):
                phrases[slot].append(sentence.words[span.start : span.end])
    for sentence in rng.choices([s for s in corpus if s.propositions], k=count):
        words, frame = list(sentence.words), rng.choice(sentence.propositions)
        for span, slot in sorted(get_slots(sentence, frame), reverse=True):
            if rng.random() < 0.7:
                words[span.start : span.end] = rng.choice(phrases[slot])
        if words != list(sentence.words) and len(words) <= MAX_SENTENCE_WORDS:
            yield join_phrases(*words)


def sample_docstrings(count: int) -> list[str]:
    """Imperatives with identifiers: sentences from the docstrings of Python's standard library."""
    library, sentences = Path(sysconfig.get_path("stdlib")), set()
    for path in [*library.glob("*.py"), *library.glob("*/*.py")]:
        if path.parent.name not in ("test", "site-packages"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.FunctionDef | ast.ClassDef):
                    text = " ".join((ast.get_docstring(node) or "").partition("\n\n")[0].split())
                    spans = (offsets for _, offsets in split_sentences(text))
                    sentences.update(text[offsets[0][0] : offsets[-1][1]] for offsets in spans)
    prose = sorted(s for s in sentences if re.fullmatch(r"[A-Z][a-z]+( [^\s>]+){1,30}\.", s))
    return random.Random(0).sample(prose, min(count, len(prose)))
