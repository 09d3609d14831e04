"""The terminal output about the repository's checks: their commands, logs and results."""

from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from diffproof.domain.check_report import CheckReport, RunLog
from diffproof.domain.review import PlannedCommand
from diffproof.report import phrases
from diffproof.report.layout import build_grid, label_rows, render_to_text, style_line, style_prose
from diffproof.report.safety import disarm_ci_commands, escape_controls

_COLOURS = {"passed": "green", "failed": "red", "inconclusive": "yellow", "not-run": "yellow"}


def render_commands(commands: Sequence[PlannedCommand]) -> RenderableType:
    rows = [
        (
            style_line(each.name),
            style_line(each.command, "cyan") + style_line(f"  {describe_origin(each)}", "dim"),
        )
        for each in commands
    ]
    return build_grid(rows) if rows else style_line(f"No checks: {phrases.NO_CHECKS}.", "dim")


def describe_origin(command: PlannedCommand) -> str:
    source = "from the policy" if command.source == "policy" else "detected"
    return f"({'; '.join(filter(None, [source, command.note]))})"


def format_log(log: RunLog) -> str:
    """Return a log between a heading and its ending. Its lines are not wrapped."""
    where = "" if log.side == "change" else f", on the {log.side}"
    heading = style_line(f"{log.check}{where}", "bold") + style_line(f"  $ {log.command}", "cyan")
    ending = f"Stopped, as {log.stop}" if log.stop else f"Exit code {log.exit_code}"
    footer = Text(f"{ending}, after {phrases.format_duration(log.duration_ms)}\n", "dim")
    return "".join(
        [
            render_to_text([heading], to_stdout=True),
            disarm_ci_commands(escape_controls(log.output or "(no output)")) + "\n",
            render_to_text([footer], to_stdout=True),
        ]
    )


def render_check_report(report: CheckReport) -> Iterator[RenderableType]:
    outcomes = [
        (style_line(check.name), style_line(phrases.describe_check(check), _COLOURS[check.status]))
        for check in report.checks
    ]
    rows: list[tuple[str, RenderableType]] = [
        ("Tested", style_line(report.target)),
        ("Checks", build_grid(outcomes) if outcomes else style_line(phrases.NO_CHECKS, "dim")),
        *(("Note", style_prose(note)) for note in report.notes),
    ]
    label = f" {report.result.replace('-', ' ').upper()} "
    badge = Text(label, f"bold reverse {_COLOURS[report.result]}")
    yield Group(label_rows(rows), "", build_grid([(badge, style_prose(report.summary))]))
