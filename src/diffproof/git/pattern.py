"""Finds words that every match of a regular expression must contain.

A search uses them to pass over most files without the cost of masking their secrets.
"""

import re
from collections.abc import Iterable
from itertools import groupby
from re import _parser  # type: ignore[attr-defined]  # The standard library has no public parser.
from typing import Any

from diffproof.domain.secrets import MASK

_WORD = re.compile(r"\w{3,}", re.ASCII)
# Syntax that Python's parser reads differently from PCRE, or warns about: nested and POSIX classes,
# set operators, spaces in a count, flags other than `i`, and escapes that name a character.
_DIALECT_SPECIFIC = re.compile(
    r"\[\[|\[[:.=]|--|&&|~~|\|\||\{[\d,]*\s|\(\?(?![:=!<]|i\))|\\[\dNuUx]"
)


def find_literal_words(text: str) -> tuple[str, ...]:
    """Return the longest word of a literal text in lower case, if there is one.

    The only word that masking adds to a file is the mask itself. So a file that lacks any other
    word before it is masked lacks it afterwards too.
    """
    words = [word for word in map(str.lower, _WORD.findall(text)) if word not in MASK.lower()]
    return (max(words, key=len),) if words else ()


def find_required_words(pattern: str) -> tuple[str, ...]:
    """Return words of which every match of this PCRE pattern contains one, or none if unknown."""
    if _DIALECT_SPECIFIC.search(pattern):
        return ()
    try:
        return _find_required_in(_parser.parse(pattern))
    except (re.error, OverflowError, RecursionError):
        return ()


def _find_required_in(sequence: Iterable[tuple[Any, Any]]) -> tuple[str, ...]:
    """Each part of a sequence is required, so the part with the longest words is chosen."""
    choices = []
    for kind, parts in groupby(sequence, lambda part: part[0]):
        values = [value for _, value in parts]
        if kind is _parser.LITERAL:
            choices.append(find_literal_words("".join(map(chr, values))))
        elif kind is _parser.SUBPATTERN:
            choices += [_find_required_in(group) for *_, group in values]
        elif kind is _parser.BRANCH:
            for _, branches in values:
                words = [_find_required_in(branch) for branch in branches]
                choices.append(sum(words, ()) if all(words) else ())
    return max(choices, key=lambda words: min(map(len, words), default=0), default=())
