"""Keeping other people's text as text, on a terminal, in a CI log and in Markdown."""

import re

_BREAK = "\u200b"  # A zero-width space parts what would be read as a command, and shows nothing.
_CONTROL = re.compile(
    "[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
_LOG_COMMAND = re.compile(r"(?m)^([^\S\n]*:)(?=:)|(##)(?=\w*\[)")
_CODE_SPAN = re.compile(r"(?<![`\\])`([^`\n]+)`(?!`)")
_PUNCTUATION = re.compile(r"[\\`*_\[\]~|$]")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_LINKED = re.compile(r"@(?=\w)|[#!](?=\d)|:(?=//)|\bwww(?=\.)|^(?=[-+=#/]|\d+[.)])", re.IGNORECASE)


def escape_controls(text: str) -> str:
    """With escape sequences and direction overrides spelled out."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def collapse_to_one_line(text: str) -> str:
    return escape_controls(text).replace("\n", "\\n").replace("\t", "\\t")


def disarm_ci_commands(output: str) -> str:
    """Finished output with no line that a CI runner would take for a workflow command."""
    return _LOG_COMMAND.sub(lambda found: found[0] + _BREAK, output)


def split_code_spans(text: str) -> list[tuple[str, bool]]:
    """The pieces of a text, each with whether it stood between backticks."""
    return [(piece, bool(n % 2)) for n, piece in enumerate(_CODE_SPAN.split(text)) if piece]


def markdown_text(text: str) -> str:
    """One line of Markdown in which only code spans have any effect."""
    pieces = split_code_spans(escape_controls(" ".join(text.split())))
    return "".join(markdown_code(p) if is_code else _escaped(p) for p, is_code in pieces)


def plain_line(text: str) -> str:
    """For a title or a commit message, in which mentions act although Markdown does not."""
    return _LINKED.sub(lambda found: found[0] + _BREAK, collapse_to_one_line(text))


def markdown_code(text: str) -> str:
    ticks = "`" * (_longest_run_of_backticks(text) + 1)
    padding = " " if "`" in text else ""
    return f"{ticks}{padding}{collapse_to_one_line(text)}{padding}{ticks}"


def markdown_block(code: str, language: str = "") -> str:
    """A fenced block inside a quotation, so that none of its lines starts a line of the page."""
    fence = "`" * max(3, _longest_run_of_backticks(code) + 1)
    return "\n".join(
        f"> {line}" for line in [fence + language, *escape_controls(code).split("\n"), fence]
    )


def _escaped(text: str) -> str:
    text = _LINKED.sub(lambda found: found[0] + _BREAK, text)
    text = _PUNCTUATION.sub(lambda found: "\\" + found[0], text)
    return re.sub("[&<>]", lambda found: _ENTITIES[found[0]], text)


def _longest_run_of_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
