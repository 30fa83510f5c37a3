"""One spelling for each word, in training and in parsing, whatever the user typed."""

import unicodedata

_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_TREEBANK_ESCAPES = {**_BRACKETS, "``": '"', "''": '"'}
_PLAIN = {"'": "‘’‚‛′ʼ´", '"': "“”„‟″«»", "-": "‐‑‒–−", "--": "—―"}
_PUNCTUATION = {ord(char): plain for plain, chars in _PLAIN.items() for char in chars}
_INVISIBLE = {"Cc", "Cf", "Cs", "Zs", "Zl", "Zp"}


def spell(word: str) -> str:
    """The word as the English Web Treebank would spell it; empty if nothing in it is visible."""
    if not (word.isascii() and word.isalnum()):
        word = unicodedata.normalize("NFKC", word.translate(_PUNCTUATION))
        word = "".join(char for char in word if unicodedata.category(char) not in _INVISIBLE)
        word = _TREEBANK_ESCAPES.get(word, word).replace("\\/", "/")
    return word
