"""How alike two findings' words are."""

import math
import re
from collections import Counter
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ion|ed|es|ly|s|e)$")
_COMMON = frozenset(
    """
    a about after all also an and any are as at be because been before being but by can cause
    causes causing could do does due e each even for from g has have how i if in instead into is it
    its lead leading leads like line lines may might more no not now of on only or other should so
    such than that the their them then there these they this to use used uses using via was what
    when where which while will with without would
    """.split()
)
# Two faults on one line both talk about the names on it.
_WEIGHT_OF_QUOTED_WORDS = 0.4


def likeness(first: str, second: str, code: str = "") -> float:
    """The cosine of two texts' words, from 0 to 1. Words that are in `code` count for less."""
    quoted = _words(code)
    ours, theirs = (
        {
            word: (1 + math.log(times)) * (_WEIGHT_OF_QUOTED_WORDS if word in quoted else 1)
            for word, times in _words(text).items()
        }
        for text in (first, second)
    )
    shared = sum(weight * theirs.get(word, 0) for word, weight in ours.items())
    return shared and shared / math.hypot(*ours.values()) / math.hypot(*theirs.values())


@lru_cache(maxsize=1024)
def _words(text: str) -> Counter[str]:
    words = [word.lower() for word in _WORD.findall(text)] or text.split()
    return Counter(_ENDING.sub("", word) for word in words if word not in _COMMON)
