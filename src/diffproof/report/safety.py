"""Escaping untrusted text for a terminal, a CI log or Markdown."""

import re

_BREAK = "\u200b"  # An invisible zero-width space, inserted to break up a command or a mention.
_CONTROL = re.compile(
    "[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
_LOG_COMMAND = re.compile(r"(?m)^([^\S\n]*:)(?=:)|(##)(?=\w*\[)")
_CODE_SPAN = re.compile(r"(?<![`\\])`([^`\n]+)`(?!`)")
_PUNCTUATION = re.compile(r"[\\`*_\[\]~|$]")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_LINKED = re.compile(r"@(?=\w)|[#!](?=\d)|:(?=//)|\bwww(?=\.)|^(?=[-+=#/]|\d+[.)])", re.IGNORECASE)


def escape_controls(text: str) -> str:
    """Replace control characters and text-direction overrides with visible escapes."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def collapse_to_one_line(text: str) -> str:
    return escape_controls(text).replace("\n", "\\n").replace("\t", "\\t")


def disarm_ci_commands(output: str) -> str:
    """Break up anything in the final output that a CI runner would run as a workflow command."""
    return _LOG_COMMAND.sub(lambda found: found[0] + _BREAK, output)


def split_code_spans(text: str) -> list[tuple[str, bool]]:
    """Split a text into pieces, each paired with whether it was between backticks."""
    return [(piece, bool(n % 2)) for n, piece in enumerate(_CODE_SPAN.split(text)) if piece]


def escape_markdown(text: str) -> str:
    """Escape a text as one line of Markdown in which only code spans have any effect."""
    pieces = split_code_spans(escape_controls(" ".join(text.split())))
    return "".join(
        format_code_span(p) if is_code else _escape_outside_code(p) for p, is_code in pieces
    )


def escape_plain_line(text: str) -> str:
    """Escape a title or a commit message. Forges act on mentions there, but not on Markdown."""
    return _LINKED.sub(lambda found: found[0] + _BREAK, collapse_to_one_line(text))


def format_code_span(text: str) -> str:
    ticks = "`" * (_measure_longest_backtick_run(text) + 1)
    padding = " " if "`" in text else ""
    return f"{ticks}{padding}{collapse_to_one_line(text)}{padding}{ticks}"


def format_code_block(code: str, language: str = "") -> str:
    """Return a fenced block inside a quotation, so that no line of code starts an output line."""
    fence = "`" * max(3, _measure_longest_backtick_run(code) + 1)
    return "\n".join(
        f"> {line}" for line in [fence + language, *escape_controls(code).split("\n"), fence]
    )


def _escape_outside_code(text: str) -> str:
    text = _LINKED.sub(lambda found: found[0] + _BREAK, text)
    text = _PUNCTUATION.sub(lambda found: "\\" + found[0], text)
    return re.sub("[&<>]", lambda found: _ENTITIES[found[0]], text)


def _measure_longest_backtick_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
