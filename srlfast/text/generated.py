"""Made-up English, for where a model needs text and none is at hand. It need not make sense."""

import random
import re
from collections.abc import Callable, Mapping

from srlfast.core.senses import SenseIndex
from srlfast.text.word_lists import STARTERS

_SLOT = re.compile(r"<(\w+)>")
# Each <name> stands for one of that name's alternatives, which are parted by two spaces.
_PROSE = {
    "line": "<clause> .  <clause> .  <clause> .  <clause> !  <clause>  <phrase> , <clause> .  "
    "<clause> , <and> <clause> .  <if> <clause> , <clause> .  <clause> <if> <clause> .  "
    "<please> <VB> <rest> .  <VB> <rest>  <question> ?  <question> ?  <thing>  <ADJ> <NN> !  "
    '" <clause> , " <name> said .  <opener> , <clause> .  thanks for <thing> .  <name> - <number>',
    "clause": "<who> <does>  <who> <does>  <who> <does>  <thing> <is> <state>  <who> <is> <state>  "
    "<thing> <is> <VBN> <phrase>  <who> <does> and <VBD> <rest>  there <is> <thing> <phrase>  "
    "<who> <thinks> <clause>  it <is> <ADJ> to <VB> <rest>  <who> have <thing>",
    "does": "<VBD> <rest>  <VBD> <rest>  <VBZ> <rest>  <VB> <rest>  <modal> <VB> <rest>  "
    "<modal> <VB> <rest>  <is> <VBG> <rest>  <has> <VBN> <rest>  <wants> to <VB> <rest>  "
    "<ADV> <VBD> <rest>  <modal> be <VBN> by <thing>  <light> a <EVENT> <phrase>",
    "rest": "<thing>  <thing>  <thing> <phrase>  <phrase>  <thing> <time>  <them> <thing>  <them>  "
    "<thing> to <VB> <thing>  <thing> <phrase> <phrase>  <them> <particle>  <particle> <thing>  "
    "<ADV>  <thing> , <VBG> <thing>  <wh> <who> <VBD>  <them> <phrase>",
    "question": "<asks> <who> <VB> <rest>  <wh> <asks> <who> <VB>  <wh> is <thing>  "
    "is <thing> <state>  who <VBD> <rest>",
    "who": "I  I  I  we  you  you  they  he  she  it  <name>  <thing>  <thing>  <thing>",
    "thing": "<plain>  <plain>  <plain>  <plain>  <plain>  <name>  <plain> of <plain>  "
    "<plain> and <plain>  <plain> <which> <VBD> <plain>  <plain> <VBN> <phrase>  "
    "<name> 's <EVENT>  <plain> <who> <VBD>  <name> , <plain> ,  <the> <EVENT> <to> <plain>",
    "plain": "<the> <NN>  <the> <NN>  <the> <ADJ> <NN>  <NNS>  <ADJ> <NNS>  <the> <NN> <NN>  "
    "<number> <NNS>  the <NNS>  <the> <WORD>  $ <number>  this",
    "state": "<ADJ>  very <ADJ>  <thing>  <phrase>  <ADJ> and <ADJ>  <ADJ> <phrase>  really <ADJ>",
    "phrase": "<to> <thing>  <to> <thing>  <to> <plain>  <time>  by <VBG> <plain>  in <place>",
    "name": "<first>  <first> <last>  Mr. <last>  <last>  <place>",
    "time": "today  now  on Monday  last year  for <number> days  in 2004  again  at 3 pm  soon",
    "the": "the  the  the  a  a  my  your  this  their  some  any  no  our  his  all the",
    "to": "in  to  for  with  on  at  from  of  about  as  into  after  like  over  without",
    "modal": "will  can  would  could  should  may  'll  do n't  did not  ca n't  must  will never",
    "is": "is  is  was  are  were  's  is not  was n't  has been  will be  'm  is also",
    "thinks": "think  said  know  said that  hope  believes that  told me  am sure  guess",
    "wants": "want  need  have  tried  would like  are going  decided  asked him  used  seems",
    "ADV": "just  also  really  still  never  always  quickly  only  even  well  here  highly",
    "first": "Mia  Tom  Ada  John  Sara  Omar  Lena  Mark  Wei  Chris",
    "last": "Lund  Smith  Oak  Garcia  Khan  Marsh  Okafor  Chen",
    "place": "Texas  London  India  the US  Iraq  New York  Europe  town",
    "opener": "however  also  well  yes  so  of course  hi <first>  <time>  unfortunately",
    "if": "if  when  because  although  after  as  while  since  before",
    "has": "has  have  had  've  have not",
    "light": "made  took  had  give  make",
    "them": "it  me  them  us  him  you  her",
    "asks": "do  did  can  would  does  will",
    "wh": "what  how  where  why  when",
    "which": "that  who  which",
    "particle": "up  out  back  off  down",
    "and": "and  but  so  or",
    "please": "please  just  do n't  let 's  let me",
}


def expand(
    grammar: Mapping[str, str], others: Callable[[str], str], rng: random.Random, lines: int
) -> list[str]:
    """Lines from the rule `line`. `others` fills the slots that have no rule."""
    rules = {name: text.split("  ") for name, text in grammar.items()}

    def filled(slot: re.Match[str]) -> str:
        name: str = slot[1]
        return _SLOT.sub(filled, rng.choice(rules[name])) if name in rules else others(name)

    return [_SLOT.sub(filled, "<line>") for _ in range(lines)]


def made_up_sentences(senses: SenseIndex, count: int, longest: int = 45) -> list[list[str]]:
    """Its verbs, nouns and adjectives are the index's, and the common ones come up most."""
    from lemminflect import getInflection

    rng, pools = random.Random(0), {"verb": ["go"], "noun": ["thing"], "adjective": ["good"]}
    for lemma, kind, _, own in senses.entries:
        if lemma.isalpha() and lemma != "be":
            pools[kind] += [lemma] * round((0.3 + sum(uses for *_, uses in own)) ** 0.7 + 0.1)
    described = (text for roleset in senses.rolesets for text in roleset.roles.values())
    nouns = [text for text in described if text in STARTERS and not text.endswith(("ed", "ing"))]
    nouns, words = sorted({*nouns}) + pools["noun"][::2], sorted(STARTERS)
    plain: dict[str, list[str]] = {
        "NN": nouns,
        "EVENT": pools["noun"],
        "ADJ": pools["adjective"],
        "WORD": words,
    }

    def word(slot: str) -> str:
        if slot == "number":
            return rng.choice(["two", "3", "10", "250", "many", "1,500", "several"])
        if slot in plain:
            return rng.choice(plain[slot])
        lemma = rng.choice(nouns if slot == "NNS" else pools["verb"])
        return str(next(iter(getInflection(lemma, slot)), lemma))

    lines = (line[0].upper() + line[1:] for line in expand(_PROSE, word, rng, 2 * count))
    return [words for words in map(str.split, lines) if len(words) <= longest][:count]
