"""Turning what a program wrote for a terminal into plain text."""

import re

_START_OF_LINE = re.compile(r"\x1b\[[01]?G")
# The forms are those of ECMA-48. A string that is never closed ends with its line.
_CODE = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]?"  # Colours, cursor movement and erasing.
    r"|(?:\x1b[\]PX^_]|[\x90\x98\x9d-\x9f])[^\x07\x1b\x9c\n]*"  # Titles, links and other strings.
    r"|\x1b[ -/]*[0-~]?"
    r"|[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]"
)


def strip_terminal_codes(text: str) -> str:
    """Remove every control character but tabs and newlines, with the sequences that they start.

    Of a line that was redrawn, as a progress bar is, only the last version is kept.
    """
    text = _CODE.sub("", _START_OF_LINE.sub("\r", text))
    if "\r" not in text:
        return text
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
