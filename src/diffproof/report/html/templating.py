"""The Jinja environment. It escapes every value that code has not marked as markup."""

from collections.abc import Callable
from pathlib import Path

import jinja2
from markupsafe import Markup

from diffproof.domain.text import count, format_spans
from diffproof.report import phrases
from diffproof.report.html import diff, text
from diffproof.report.safety import escape_controls

_HERE = Path(__file__).parent
STYLES = [_HERE / "static" / name for name in ("base.css", "review.css")]
SCRIPTS = [_HERE / "static" / "review.js"]
_FILTERS: dict[str, Callable[..., object]] = {
    "ago": text.format_age,
    "count": count,
    "elapsed": text.format_elapsed,
    "highlighted": diff.highlight_code,
    "hundredths": "{:.2f}".format,
    "line_name": text.shorten_history_key,
    "moment": text.format_time,
    "number": "{:,.0f}".format,
    "patch_rows": diff.build_patch_rows,
    "phrase": text.render_phrase,
    "prose": text.render_prose,
    "repository_id": text.identify_repository,
    "repository_name": text.name_repository,
    "spans": format_spans,
    "target_name": text.shorten_target,
    "words": text.format_name,
    "wrappable": text.mark_line_breaks,
}


def build_environment(*more_templates: Path) -> jinja2.Environment:
    result = jinja2.Environment(
        loader=jinja2.FileSystemLoader([*more_templates, _HERE / "templates"]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_escape_value,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    result.filters |= _FILTERS
    result.globals["phrases"] = phrases
    return result


def join_static_files(files: list[Path]) -> str:
    return "\n".join(file.read_text("utf-8") for file in files)


def _escape_value(value: object) -> object:
    """Escape control characters too. A text-direction override could reorder what a reader sees."""
    if value is None:
        return ""
    if isinstance(value, str) and not isinstance(value, Markup):
        return escape_controls(value)
    return value
