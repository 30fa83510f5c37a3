"""Looking rolesets up, and showing what their roles mean."""

import difflib
from collections.abc import Iterable, Iterator

from srlfast.core.senses import Roleset, SenseIndex
from srlfast.errors import InputError
from srlfast.support.safe import printable


def find_rolesets(index: SenseIndex, name: str) -> list[Roleset]:
    """The roleset of that name, or all those that a word or a phrasal verb can have."""
    wanted = "_".join(name.lower().split())
    found = {
        r.name: r for r in index.rolesets if wanted in (r.name.lower(), r.name.rpartition(".")[0])
    }
    word, _, particles = wanted.partition("_")
    for entry in (entry for entry in index.entries if word in entry.forms):
        for number, own, _ in entry.senses:
            if not particles or own == particles.replace("_", " "):
                found.setdefault(index.rolesets[number].name, index.rolesets[number])
    if not found:
        close = difflib.get_close_matches(wanted, [roleset.name for roleset in index.rolesets])
        remedy = (
            f"did you mean {' or '.join(close)}?" if close else "give a word, or a name like cut.03"
        )
        raise InputError(f"no roleset for {name[:100]!r}; {remedy}")
    return list(found.values())


def roleset_lines(rolesets: Iterable[Roleset]) -> Iterator[str]:
    for name, roles, meaning in rolesets:
        yield printable(f"{name}  {meaning}".rstrip())
        yield from (printable(f"  {role:<5} {text}") for role, text in sorted(roles.items()))
        if name.endswith(".LV"):
            yield "  a light verb: the roles are those of its noun"
        elif not roles:
            word = printable(name.rpartition(".")[0])
            yield f"  PropBank's frame files describe no role of it; see srlfast roleset {word}"
