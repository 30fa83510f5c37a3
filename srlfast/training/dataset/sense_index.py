"""Building a model's sense index from the frame files and a corpus."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from srlfast.core.propositions import VERB_ROLES
from srlfast.core.senses import LemmaEntry, Roleset, SenseIndex, word_kind
from srlfast.corpus.frame_files import CREDIT, FrameSet
from srlfast.corpus.sentence import LabelledSentence
from srlfast.text.spelling import spell

_TAGS = {"verb": "VERB", "noun": "NOUN", "adjective": "ADJ"}
_AMERICAN = re.compile(r"(?<=\w{3}[iy])z(?=(?:e[ds]?|ing|ations?)$)")  # realize, analyzed
_TRUSTED = 3  # uses of a known word with another lemma's roleset; fewer are taken for slips

_Key = tuple[str, str]  # lemma, kind


def _inflections(lemma: str, kind: str) -> set[str]:
    import lemminflect

    tables = lemminflect.getAllInflections(lemma, _TAGS[kind])
    if not tables and kind != "adjective" and lemma.isalpha():
        tables = lemminflect.getAllInflectionsOOV(lemma, _TAGS[kind])
    forms = {lemma, *(form.lower() for forms in tables.values() for form in forms)}
    return forms | {_AMERICAN.sub("s", form) for form in forms}


def _uses(sentences: Iterable[LabelledSentence]) -> Counter[tuple[str, str, str]]:
    """(form, kind, roleset), with an empty kind where the corpus has none."""
    return Counter(
        (spell(s.words[p.predicate]).lower(), word_kind(p.kind) or "", p.roleset)
        for s in sentences
        for p in s.propositions
        if p.roleset and not p.roleset.lower().endswith((".xx", ".yy", ".er", ".nn"))
    )


class _Builder:
    def __init__(self, framesets: Sequence[FrameSet]) -> None:
        self.roles = {frameset.name: frameset.roles for frameset in framesets}
        self.meanings = {frameset.name: frameset.meaning for frameset in framesets}
        self.senses: dict[_Key, dict[tuple[str, str], int]] = {}  # (roleset, particles): count
        self.keys_of_form: dict[str, set[_Key]] = defaultdict(set)
        self.keys_of_roleset: dict[str, set[_Key]] = defaultdict(set)
        for frameset in framesets:
            for alias, kind in frameset.aliases:
                self.add(frameset.name, alias, kind)

    def add(self, roleset: str, alias: str, kind: str) -> None:
        lemma, _, particles = alias.partition("_")
        if (lemma, kind) not in self.senses:
            self.senses[lemma, kind] = {}
            for form in _inflections(lemma, kind):
                self.keys_of_form[form].add((lemma, kind))
        self.senses[lemma, kind].setdefault((roleset, particles.replace("_", " ")), 0)
        self.keys_of_roleset[roleset].add((lemma, kind))
        self.roles.setdefault(roleset, {})

    def routes(self, form: str, roleset: str) -> set[_Key]:
        return self.keys_of_form[form] & self.keys_of_roleset[roleset]

    def learn(self, form: str, kind: str, roleset: str, trusted: bool) -> None:
        """Connect a use that the files lack: `have.LV`, `'s` for `be`, a misspelling."""
        alias = roleset.rpartition(".")[0]
        if any(lemma == alias.partition("_")[0] for lemma, _ in self.keys_of_form[form]):
            self.add(roleset, alias, kind)
        elif trusted:
            verbs = sorted(key for key in self.keys_of_roleset[roleset] if key[1] == kind == "verb")
            if verbs:
                own = (key for key in verbs if key[0] == alias.partition("_")[0])
                self.keys_of_form[form].add(next(own, verbs[0]))
            else:
                self.add(roleset, form, kind)

    def count(self, form: str, kind: str, roleset: str, uses: int) -> None:
        if routes := self.routes(form, roleset):
            key = min(routes, key=lambda key: (key[1] != (kind or "verb"), key))
            for sense in self.senses[key]:
                self.senses[key][sense] += uses * (sense[0] == roleset)

    def index(self) -> SenseIndex:
        numbers = {name: number for number, name in enumerate(sorted(self.roles))}
        forms = defaultdict(list)
        for form, keys in sorted(self.keys_of_form.items()):
            for key in keys:
                forms[key].append(form)
        entries = (
            LemmaEntry(
                *key, forms[key], [(numbers[name], rest, n) for (name, rest), n in own.items()]
            )
            for key, own in sorted(self.senses.items())
        )
        rolesets = (Roleset(n, self.roles[n], self.meanings.get(n, "")) for n in numbers)
        return SenseIndex.of(CREDIT, rolesets, entries)


def build_sense_index(
    framesets: Sequence[FrameSet], sentences: Iterable[LabelledSentence]
) -> SenseIndex:
    """Every inflection of every alias, and how often `sentences` use each of its rolesets."""
    builder, uses = _Builder(framesets), sorted(_uses(sentences).items())
    known = set(builder.keys_of_form)
    for (form, kind, roleset), count in uses:
        if form and kind and not builder.routes(form, roleset):
            builder.learn(form, kind, roleset, trusted=form not in known or count >= _TRUSTED)
    for use, count in uses:
        builder.count(*use, count)
    return builder.index()


def described(
    index: SenseIndex, framesets: Sequence[FrameSet], sentences: Iterable[LabelledSentence]
) -> SenseIndex:
    """`index` with the files' meanings, and with no undescribed choice beside a described one.

    A corpus can use rolesets that the frame files have since dropped. Light verbs and auxiliaries
    stay, since they have no roles to describe. The rolesets keep their numbers.
    """
    meanings = {frameset.name: frameset.meaning for frameset in framesets}
    rolesets = [r._replace(meaning=meanings.get(r.name, r.meaning)) for r in index.rolesets]
    known = {n for n, r in enumerate(rolesets) if r.roles or r.name in meanings}
    dropped = _with_arguments(sentences) - {rolesets[number].name for number in known}
    entries = []
    for entry in index.entries:
        covered = {particles for number, particles, _ in entry.senses if number in known}
        kept = [
            s for s in entry.senses if s[1] not in covered or rolesets[s[0]].name not in dropped
        ]
        entries.append(entry._replace(senses=kept))
    return SenseIndex.of(index.credit, rolesets, entries)


def _with_arguments(sentences: Iterable[LabelledSentence]) -> set[str]:
    """The rolesets that mostly have arguments of their own, or are no verbs."""
    votes: Counter[str] = Counter()
    for p in (p for sentence in sentences for p in sentence.propositions):
        if p.roleset and not p.roleset.endswith(".LV"):
            bare = all(span.role in VERB_ROLES for span in p.spans)
            votes[p.roleset] += -1 if bare and p.kind not in ("noun", "adjective") else 1
    return set(+votes)
