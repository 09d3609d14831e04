"""Splitting a script into its steps, and telling what each step is for."""

import re
import shlex
from contextlib import suppress

MAX_SCRIPT_LENGTH = 10_000
_WORD = re.compile(r"""(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^\s&|;])+|&&|\|\||[&|;]""")
_LAUNCHERS = r"^(?:\w+=\S* |cross-env |npx |(?:pnpm|yarn) (?:exec )?)*"
_CHECKERS = (
    "xo|standard|semistandard|ts-standard|prettier|biome|dprint|jshint|jscs|tsd|tstyche|flow|attw"
    "|knip|depcheck|cspell|size-limit|shellcheck|svelte-check|(?:c8|nyc) (?:check-coverage|report)"
    r"|(?:vue-)?tsc(?= .*--noEmit)|[\w-]*lint(?:-cli2?)?"
    r"|(?:node |(?:npm|pnpm|yarn) run )?[\w./:-]*\b(?:lint|typecheck)(?:\.\w+)?"
)
STATIC_CHECK = rf"{_LAUNCHERS}(?:{_CHECKERS})(?: [^&|;]*)?$"
"""A step that tests do not depend on, such as a linter. JavaScript also uses this pattern."""
_BUILD = re.compile(
    rf"{_LAUNCHERS}(?:tsc|babel|rollup|webpack|esbuild|swc|tsup|tsdown|tshy|unbuild|rimraf|rm|mkdir"
    r"|cp|echo|[^&|;]*\b(?:build|compile))(?: [^&|;]*)?$"
)


def split_steps(script: str) -> list[list[str]]:
    """Return the words of each command in a script. A word keeps its quotes."""
    steps: list[list[str]] = [[]]
    is_ignored = False
    for word in _WORD.findall(script[:MAX_SCRIPT_LENGTH]):
        if word in ("&&", ";"):
            steps.append([])
            is_ignored = False
        elif word in ("||", "|", "&") or re.match(r"#|\d?>", word):
            is_ignored = True  # What follows only handles the command's output or its failure.
        elif not is_ignored:
            steps[-1].append(word)
    return [words for words in steps if words]


def unquote(word: str) -> str:
    with suppress(ValueError):
        return "".join(shlex.split(word))
    return word


def is_a_static_check(step: str) -> bool:
    return bool(re.match(STATIC_CHECK, step))


def is_a_build(step: str) -> bool:
    return bool(_BUILD.match(step))


def may_run_tests(step: str) -> bool:
    return not (is_a_static_check(step) or is_a_build(step))
