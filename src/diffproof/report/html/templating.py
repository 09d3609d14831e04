"""The Jinja environment. It escapes every value that code has not marked as markup."""

from pathlib import Path

import jinja2
from markupsafe import Markup

from diffproof.domain.text import count, format_spans
from diffproof.report import phrases
from diffproof.report.html import code, diff, text
from diffproof.report.safety import escape_controls

_HERE = Path(__file__).parent
STYLES = [_HERE / "static" / name for name in ("base.css", "review.css")]
SCRIPTS = [_HERE / "static" / "review.js"]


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
    filters = (
        text.prose,
        text.phrase,
        text.repository_name,
        text.target_name,
        text.line_name,
        text.words,
    )
    more = (text.elapsed, text.moment, text.ago, code.highlighted, count)
    result.filters |= {each.__name__: each for each in (*filters, *more)}
    result.filters |= {"patch_rows": diff.build_patch_rows, "spans": format_spans}
    result.filters["number"] = "{:,.0f}".format
    result.filters["hundredths"] = "{:.2f}".format
    result.globals["phrases"] = phrases
    return result


def join_static_files(files: list[Path]) -> str:
    return "\n".join(file.read_text("utf-8") for file in files)


def _escape_value(value: object) -> object:
    """Escape control characters too. A text-direction override could reorder what a reader sees."""
    if value is None:
        return ""
    return (
        escape_controls(value)
        if isinstance(value, str) and not isinstance(value, Markup)
        else value
    )
