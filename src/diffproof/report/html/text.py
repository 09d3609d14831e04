"""Jinja filters that format words, names, durations and times."""

import re
from datetime import UTC, datetime

from jinja2 import pass_context
from jinja2.runtime import Context
from markdown_it import MarkdownIt
from markupsafe import Markup

from diffproof.report import phrases
from diffproof.report.safety import escape_controls

# HTML, links and images are off. So is emphasis, which would remove the underscores of `__init__`.
_MARKDOWN = MarkdownIt("zero").enable(["backticks", "code", "fence", "list"])
_SECONDS_IN = {"d": 86_400, "h": 3600, "min": 60}
_AFTER_SEPARATOR = re.compile(r"(?<=[/@])|(?<=[._])(?=\w{5})")
MAX_UNBROKEN_LENGTH = 24
MAX_MILLISECONDS = 10_000
MAX_RELATIVE_DAYS = 14


def render_prose(text: str) -> Markup:
    return Markup(_MARKDOWN.render(escape_controls(text.replace("\r\n", "\n"))))


def render_phrase(text: str) -> Markup:
    return Markup(_MARKDOWN.renderInline(escape_controls(text)))


def mark_line_breaks(name: str) -> Markup:
    """Let a long path or address wrap between its parts, and not in the middle of one."""
    parts = _AFTER_SEPARATOR.split(name) if len(name) > MAX_UNBROKEN_LENGTH else [name]
    return Markup("<wbr>").join(map(escape_controls, parts))


@pass_context
def name_repository(context: Context, repository: str) -> str:
    """A macro that uses this filter must be imported `with context`."""
    return str(context["known_repositories"].name(repository))


@pass_context
def identify_repository(context: Context, repository: str) -> str:
    return str(context["known_repositories"].identify(repository))


def shorten_target(target: str) -> str:
    pull = re.fullmatch(r"https?://\S+/(\d+)", target)
    return f"#{pull[1]}" if pull else target


def shorten_history_key(line: str) -> str:
    """Return the pull request or the branch of a history key, without the repository."""
    name = line.partition("#")[2]
    return f"#{name}" if name.isdigit() else name


def format_elapsed(milliseconds: float) -> str:
    if milliseconds < MAX_MILLISECONDS:
        return f"{milliseconds:,.0f} ms"
    return phrases.format_duration(round(milliseconds))


def format_time(when: datetime) -> str:
    return f"{when:%Y-%m-%d %H:%M} UTC"


def format_age(when: datetime) -> str:
    age = datetime.now(UTC) - when
    if age.days >= MAX_RELATIVE_DAYS:
        return f"{when:%Y-%m-%d}"
    for unit, seconds in _SECONDS_IN.items():
        if age.total_seconds() >= seconds:
            return f"{age.total_seconds() // seconds:.0f} {unit} ago"
    return "just now"


def format_name(name: str) -> str:
    """Turn a name such as `request-changes` into `Request changes`."""
    return name.replace("-", " ").replace("_", " ").capitalize()
