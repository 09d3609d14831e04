"""Reading shell text: its steps, and a runner's program with arguments that can be changed."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from shlex import quote, split

# In order: a redirection, a word with its quotes, and an operator or any other character.
_TOKEN = re.compile(
    r"""\d*[<>]|(?P<word>(?:\$\([^()]*\)|[^\s;&|<>()'"\\]|\\[^\n]|'[^']*'|"(?:[^"\\]|\\.)*")++)"""
    r"|\\\n|&&|[^ \t]",
    re.DOTALL,
)
MAX_LINE_LENGTH = 20_000


@dataclass(frozen=True)
class Argument:
    """An option with its value, or a positional argument."""

    option: str
    """The option's name with its dashes. It is empty for a positional argument."""
    value: str
    typed: str
    """The argument as it was typed, with its quotes and variables."""


@dataclass(frozen=True)
class Invocation:
    start: str
    """The line up to the end of the program's name, with any commands that come before it."""
    program: str
    words: tuple[str, ...]
    rest: str
    """The redirections and commands that follow the arguments, without comments."""

    def parse_arguments(self, takes_value: Callable[[str, str], bool]) -> list[Argument]:
        """`takes_value` says whether an option takes the word after it as its value."""
        found: list[Argument] = []
        is_open = False
        for typed in self.words:
            word = typed if "$(" in typed else unquote(typed)
            is_an_option = word.startswith("-")
            if is_open and not is_an_option and takes_value(found[-1].option, word):
                found[-1] = Argument(found[-1].option, word, f"{found[-1].typed} {typed}")
            elif is_an_option:
                option, _, value = word.partition("=")
                found.append(Argument(option, value, typed))
            else:
                found.append(Argument("", word, typed))
            is_open = is_an_option and "=" not in word
        return found

    def build_line(self, *arguments: Argument | str) -> str:
        """Return the line with other arguments, and without what followed the old ones."""
        words = (quote(each) if isinstance(each, str) else each.typed for each in arguments)
        return " ".join([self.start, *words])


def find_invocation(line: str, program: str) -> Invocation | None:
    """Return the first use of a program, outside quotes. `program` is a regular expression."""
    if len(line) > MAX_LINE_LENGTH:
        return None
    pattern = re.compile(rf"(?:[^\s'\"]*/)?({program})(?![^\s;&|<>])")
    tokens = [token for token in _TOKEN.finditer(line) if token[0] != "\\\n"]
    for token in tokens:
        if token["word"] and (found := pattern.match(line, token.start())):
            following = [each for each in tokens if each.start() >= found.end()]
            ends = (each.start() for each in following if not each["word"] or each[0][0] == "#")
            end = next(ends, len(line))
            words = tuple(each[0] for each in following if each.start() < end)
            rest = re.sub(r"(?m)^\s*#.*", "", line[end:]).strip()
            return Invocation(line[: found.end()], found[1], words, rest)
    return None


def split_steps(script: str) -> list[list[str]]:
    """Return the words of each command in a script. A word keeps its quotes and brackets."""
    steps: list[list[str]] = [[]]
    is_ignored, end = False, -1
    for token in _TOKEN.finditer(script[:MAX_LINE_LENGTH]):
        if token[0] in ("&&", ";", "\n"):
            steps.append([])
            is_ignored = False
        elif re.match(r"[|&#]|\d*>", token[0]):
            is_ignored = True  # What follows only handles the command's output or its failure.
        elif not is_ignored and token[0] != "\\\n":
            start = steps[-1].pop() if token.start() == end else ""
            steps[-1].append(start + token[0])
            end = token.end()
    return [words for words in steps if words]


def unquote(word: str) -> str:
    with suppress(ValueError):
        return "".join(split(word))
    return word
