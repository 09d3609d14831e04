"""Measuring how similar the wording of two findings is."""

import math

from diffproof.review.findings.words import count_terms, is_english

# Two different faults on one line both mention the names on it, so those count for less.
_WEIGHT_OF_QUOTED_WORDS = 0.4


def measure_similarity(first: str, second: str, code: str = "") -> float:
    """The cosine of two texts' words, from 0 to 1. Words that are in `code` count for less."""
    english = is_english(first) and is_english(second)
    quoted = count_terms(code, english=english)
    ours, theirs = (
        {
            word: (1 + math.log(times)) * (_WEIGHT_OF_QUOTED_WORDS if word in quoted else 1)
            for word, times in count_terms(text, english=english).items()
        }
        for text in (first, second)
    )
    shared = sum(weight * theirs.get(word, 0) for word, weight in ours.items())
    return shared and shared / math.hypot(*ours.values()) / math.hypot(*theirs.values())
