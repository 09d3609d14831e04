"""Finding the line of a failed command's output that says what went wrong."""

from collections.abc import Sequence
from itertools import dropwhile, takewhile

from diffproof.domain.text import compile_lazily

MAX_LINES_AHEAD = 4
# What pytest, npm, Maven, TAP and the workspace tools put before another program's line.
_PREFIX = compile_lazily(
    r"^(?:[\w@./-]+ (?:pre|post)?(?:test|build)[\w:-]*: |\S+:(?:test|build): |E {3}|# )"
)
_ERROR_LABEL = compile_lazily(r"^(?:npm (?:error|ERR!)|\[(?:ERROR|FATAL)\]) ?")
_NOT_AN_ERROR = compile_lazily(
    r"^\W*(?:npm )?(?i:warn(?:ing)?|info|debug|notice|note|hint|help|deprecated)\b"
    r"|Warning\b|\b(?:warning|note|Deprecated|Notice): "
    # Passing tests, whose titles may name errors, and the commands that a tool echoes.
    r"|^\s*(?:[✓✔√>$+] |ok\b|PASS\b|--- PASS|=== RUN|Subtest:)|\b(?:ok|PASSED|Passed)\b[^a-z]*$"
    # Quoted source code and stack frames.
    r"|^\s*(?:\d* *\||at |from |File \"|(?:raise|throw|except|return|const|let|var|if)\b)"
)
# These lines announce or count errors, and give no cause.
_SUMMARY = compile_lazily(
    r"^\s*(?:[=_!⎯-]{3}|(?:ERROR|FAIL|FAILED):? \S+(?: \(\S+\)| \[.*\])?$|FAILED \(|not ok\b)"
    r"|^ImportError(?: while |: Failed to import test module)|\b\d+ (?:errors?|failed|failures?)\b"
    r"|make(?:\[\d+\])?: \*\*\* \[|ELIFECYCLE|ERR_PNPM_RECURSIVE|Lifecycle script|Command failed"
    r"|^error: (?:could not compile|aborting due|test failed)|Test suite failed to run"
    r"|(?:BUILD|COMPILATION) (?:FAILURE|FAILED|ERROR)|^FAILURE: Build|errors occurred"
    r"|^An error occurred while loading|^Failure/Error:|^ERROR: usage:"
    r"|^failed to load config from"
    r"|^(?:code|errno|syscall|path|workspace|location|command) |A complete log of"
)
_ERROR = compile_lazily(
    r"^\W*(?:Uncaught |Caused by: )?[\w.$\\:]*(?:Error|Exception)(?: \[\w+\])?(?::|$)"
    r"|^\s*(?:[a-z_]\w*\.)+[A-Z]\w+: "
    r"|(?i:(?:^\W*|: |PHP )(?:fatal |parse )?(?:error|fatal|panic)(?:\[\w+\]| TS\d+)?:)"
    r"|^error |^CMake Error|\bERR_PNPM_|\(\w*Error\)$|^\* What went wrong:|: \*\*\* "
    r"|^\S+\.go:\d+:\d+: |^go: (?!downloading|finding)|undefined reference to"
    r"|: (?:command )?not found|No module named|Cannot find (?:module|package)|Could not find "
    r"|: (?:No such file or directory|Permission denied|Read-only file system|No space left)"
    r"|Segmentation fault|^Aborted|^Killed"
)
_MAY_BE_AN_ERROR = compile_lazily(
    r"(?i)\b(?:error|cannot|can't|could not|couldn't|unable to|failed|missing|not found|no such)\b"
)
_TRACEBACK = "Traceback (most recent call last):"
_WAS_HANDLED = "During handling of the above exception"


def find_first_error(lines: Sequence[str]) -> str:
    """Return the first line that states an error, or else the likeliest line, or else "".

    Warnings, summaries and quoted code are passed over. The lines must be free of terminal codes.
    """
    texts = [_PREFIX.sub("", line) for line in lines]
    possible = summary = last = ""
    is_in_traceback = False
    for number, line in enumerate(texts):
        text = _ERROR_LABEL.sub("", line)
        if not any(map(str.isalpha, text)):
            continue
        if text.endswith(_TRACEBACK) or (is_in_traceback and text[0].isspace()):
            is_in_traceback = True
            continue
        # Python ends a traceback with the exception, whose name may be anything.
        is_certain, is_in_traceback = is_in_traceback, False
        if not is_certain and _NOT_AN_ERROR.search(text):
            continue
        last = text
        if not is_certain and _SUMMARY.search(text):
            summary = summary or text
        elif is_certain or text != line or _ERROR.search(text):
            following = _read_next_paragraph(texts, number)
            if not following.startswith(_WAS_HANDLED):
                return " ".join((f"{text} {following}" if text.endswith(":") else text).split())
        elif not possible and _MAY_BE_AN_ERROR.search(text):
            possible = text
    return (possible or (summary if _SUMMARY.search(last) else last)).strip()


def states_an_error(line: str) -> bool:
    return bool(_ERROR.search(line)) and not (_NOT_AN_ERROR.search(line) or _SUMMARY.search(line))


def _read_next_paragraph(lines: Sequence[str], number: int) -> str:
    """Return the next line that has text, and if it is indented, the rest of its block."""
    ahead = (
        _ERROR_LABEL.sub("", line) for line in lines[number + 1 : number + 1 + MAX_LINES_AHEAD]
    )
    first, *rest = [*dropwhile(lambda line: not line.strip(), ahead)] or [""]
    indent = first[: -len(first.lstrip())]
    return " ".join(
        [first, *takewhile(lambda line: indent and line.startswith(indent), rest)]
    ).strip()
