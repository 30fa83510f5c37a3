"""Generated lines of code, figures and addresses, in which English words are no predicates."""

import random
from collections.abc import Sequence

from srlfast.corpus.sentence import LabelledSentence
from srlfast.text.generated import expand
from srlfast.text.sentences import split_sentences

# Each <name> stands for one of that name's alternatives, which are parted by two spaces.
_GRAMMAR = {
    "line": "<code>  <code>  <code>; <code>  <head> <code>  <head>  "
    "<query>  <shell>  <row>  <table>  <url> <url>",
    "code": "<call>  <call>;  <id> = <value>  <id> += <value>;  return <value>;  return <call>  "
    "import <id>.<id>  from <id> import <id>, <id>;  const <id> = <call>;  let <id> = new <call>;  "
    "print(<value>)  raise <call>  await <call>;  int <id> = <value>;  #include <<id>.h>  "
    '{"<id>": <value>, "<id>": <value>}  <<id> <id>="<id>"><number></<id>>',
    "head": "def <id>(<id>, <id>):  def <id>(self):  if (<test>) {  if <test>:  while (<test>)  "
    "for <id> in <call>:  class <id>(<id>):  function <id>(<id>) {  with <call> as <id>:  "
    "public static void <id>(String <id>) {  } else {  try {",
    "query": "SELECT <id>, <id> FROM <id><clause>;  SELECT * FROM <id><clause><clause>;  "
    "DELETE FROM <id><clause>;  UPDATE <id> SET <id> = <number><clause>;  "
    "INSERT INTO <id> VALUES (<value>, <value>);",
    "clause": "<_>WHERE <test>  <_>GROUP BY <id>  <_>ORDER BY <id>  <_>LIMIT <number>  "
    "<_>JOIN <id> ON <id>.<id> = <id>.<id>",
    "shell": "$ <id> <id> --<id> <path>  <id> -<letter> <path> | <id> --<id>=<number>  <path>",
    "row": "<id> | <number> | <number> | <number>  | <id> | <id> | <id> |  "
    "<id> <number> <number> <number> <number>",
    "table": "<heading> <heading> <heading>\n<figures>\n<figures>  <figures>\n<figures>  <figures>",
    "heading": "<word>  <letter><number>  <number>",
    "figures": "<word> <number> <number>  <word> <number> <number> <number>  "
    "<word> <word> <number> <number> <number>",
    "url": "https://<word>.example/<word>/<id>?<word>=<number>  www.<word>.example/<id>",
    "path": "./<id>/<id>.txt  /<word>/<word>/<id>  <id>.py",
    "call": "<id>(<value>)  <id>.<id>(<value>, <value>)  <id>()  self.<id>(<id>)",
    "test": "<id> == <value>  <id> < <number>  <id> > <number>  <id> != <value>  !<call>",
    "value": "<id>  <id>  <number>  <call>  '<word>'  <id>[<letter>]  <id> + <id>  <id>.<id>",
    "id": "<word>  <word>  <word>  <word>_<word>  <letter>",
    "_": " ",
}


def generate_negative_examples(
    corpus: Sequence[LabelledSentence], lines: int
) -> list[LabelledSentence]:
    """Sentences without frames. Their names are the corpus's words, half of them predicates."""
    rng = random.Random(0)
    predicates = {s.words[p.predicate].lower() for s in corpus for p in s.propositions}
    words = {word.lower() for sentence in corpus for word in sentence.words}
    pools = [sorted(filter(str.isalpha, pool)) or ["x"] for pool in (predicates, words)]

    def word(slot: str) -> str:
        if slot == "number":
            return f"{rng.lognormvariate(3, 2):,.{rng.choice((0, 0, 1, 2))}f}"
        return rng.choice(rng.choice(pools) if slot == "word" else "abfijknrsxy")

    texts = expand(_GRAMMAR, word, rng, lines)
    found = (tokens.words for text in texts for tokens in split_sentences(text))
    return [LabelledSentence(tuple(words), ()) for words in found]
