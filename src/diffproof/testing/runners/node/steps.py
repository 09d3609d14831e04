"""Telling what each step of a script is for."""

import re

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


def is_a_static_check(step: str) -> bool:
    return bool(re.match(STATIC_CHECK, step))


def is_a_build(step: str) -> bool:
    return bool(_BUILD.match(step))


def may_run_tests(step: str) -> bool:
    return not (is_a_static_check(step) or is_a_build(step))
