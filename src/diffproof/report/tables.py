"""The terminal tables of the commands that list or describe something other than a review."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from diffproof.domain.approval import Approval
from diffproof.domain.finding import Tracked
from diffproof.domain.learning import Learning
from diffproof.domain.policy import Policy
from diffproof.domain.review import Estimate
from diffproof.domain.session import Session
from diffproof.domain.settings import Diagnosis
from diffproof.domain.text import count, shorten
from diffproof.report import phrases
from diffproof.report.checks import render_commands
from diffproof.report.layout import build_grid, build_table, label_rows, style_line
from diffproof.report.safety import collapse_to_one_line
from diffproof.report.terminal import VERDICT_COLOURS, render_files

_NON_SETTING_FIELDS = {"rules", "sources", "files"}
_STATUS_COLOURS = {"ok": "green", "absent": "dim", "warning": "yellow", "failed": "red"}


@dataclass(frozen=True)
class Cell:
    text: str
    bar: float | None = None
    """The length of the cell's bar, from 0 to 1."""
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Sheet:
    """A table of figures. The terminal prints it, and an HTML page also draws its bars."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""


def render_estimate(estimate: Estimate) -> Iterator[RenderableType]:
    rows: list[tuple[str, RenderableType]] = [
        ("Change", style_line(f"{estimate.target} · {estimate.tier} tier")),
        ("Model", style_line(_describe_models(estimate))),
    ]
    for unit in estimate.units:
        roles = f"{', '.join(unit.roles)} · about {unit.input_tokens:,} tokens in"
        heading = Text(roles if unit.roles else "checks only", "bold")
        rows.append((unit.id, Group(heading, *map(style_line, unit.paths))))
    if estimate.left_out:
        rows.append(("Left out", render_files(estimate.left_out)))
    if estimate.untracked:
        rows.append(("Untracked", style_line(", ".join(estimate.untracked))))
    if estimate.commands:
        rows.append(("Commands", render_commands(estimate.commands)))
    rows += [("Note", style_line(note)) for note in estimate.notes]
    yield label_rows([*rows, ("Estimate", style_line(describe_estimate(estimate)))])


def _describe_models(estimate: Estimate) -> str:
    if estimate.models:
        return ", ".join(estimate.models)
    if estimate.usage.requests:
        return "none is set, and these calls need one; see `diffproof doctor`"
    return "none: only the checks would run"


def describe_estimate(estimate: Estimate) -> str:
    usage = estimate.usage
    tokens = f"about {usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
    return f"{count(usage.requests, 'call')} · {tokens} · {phrases.format_dollars(usage)}"


def _collect_policy_values(policy: Policy) -> dict[str, dict[str, object]]:
    return {
        key: {"value": value, "source": policy.sources.get(key, "default")}
        for key, value in policy.model_dump(mode="json", exclude=_NON_SETTING_FIELDS).items()
    }


def dump_policy(base: str, policy: Policy) -> dict[str, Any]:
    rules = [rule.model_dump(mode="json") for rule in policy.rules]
    return {"base": base, "values": _collect_policy_values(policy), "rules": rules}


def render_policy(base: str, policy: Policy) -> Iterator[RenderableType]:
    yield from (style_line(f"Policy at {base}", "bold"), "")
    values = build_table("Setting", "Value", "From")
    for key, entry in _collect_policy_values(policy).items():
        style = "dim" if entry["source"] == "default" else ""
        cells = (key, _format_value(entry["value"]), str(entry["source"]))
        values.add_row(*(style_line(cell, style) for cell in cells))
    yield values
    if policy.rules:
        rules = build_table("Rule from", "Covers", "Text")
        for rule in policy.rules:
            covers = ", ".join(rule.folder + glob for glob in rule.paths) or f"{rule.folder}**"
            rules.add_row(
                style_line(rule.source), style_line(covers), style_line(shorten(rule.text, 120))
            )
        yield from ("", rules)


def render_sessions(
    sessions: list[Session], name: Callable[[str], str]
) -> Iterator[RenderableType]:
    if not sessions:
        yield "No sessions yet; `diffproof review` starts one."
        return
    listing = build_table("Session", "Started", "Result", "Findings", "Change", whole=4)
    colours = {verdict.value: colour for verdict, colour in VERDICT_COLOURS.items()}
    for session in sessions:
        result, limit = phrases.name_result(session), phrases.describe_limit(session)
        is_counted = session.status == "completed" and (session.finding_count or not session.gap)
        change = style_line(f"{name(session.repository)}: {session.target}")
        trouble = shorten(phrases.describe_trouble(session), 200)
        remarks = [style_line(each, "dim") for each in (limit, trouble) if each]
        listing.add_row(
            session.id,
            f"{session.created_at.astimezone():%Y-%m-%d %H:%M}",
            Text(result, colours.get(result, "")),
            str(session.finding_count or 0) if is_counted else "",
            Text("\n").join([change, *remarks]),
        )
    yield listing


def render_approvals(
    items: Sequence[Approval], name: Callable[[str], str]
) -> Iterator[RenderableType]:
    if not items:
        yield "Nothing waits for a person."
        return
    listing = build_table("Approval", "Asked", "Status", "Change", "Why", whole=3)
    for item in items:
        commit = f" at {item.head_commit[:8]}" if item.head_commit else ""
        listing.add_row(
            item.id,
            f"{item.created_at.astimezone():%Y-%m-%d %H:%M}",
            item.status,
            style_line(f"{name(item.repository)}: {item.target}{commit}"),
            style_line(shorten(item.reason, 100)),
        )
    yield listing


def render_findings(items: list[Tracked]) -> Iterator[RenderableType]:
    rows = build_table("Id", "State", "Severity", "Where", "Finding", whole=3)
    for item in items:
        state = f"{item.state}, merged" if item.is_merged else item.state
        why = f" ({phrases.describe_dismissal(item.dismissal)})" if item.dismissal else ""
        title = item.finding.title + why
        cells = (item.id, state, item.finding.severity, item.finding.location, title)
        rows.add_row(*map(style_line, cells))
    yield rows if items else "No findings."


def render_learnings(items: list[Learning]) -> Iterator[RenderableType]:
    rows = build_table("Id", "Kind", "Scope", "By", "Says", whole=3)
    for item in items:
        says = ": ".join(filter(None, [item.about.title if item.about else "", item.text]))
        rows.add_row(*map(style_line, (item.id, item.kind, item.scope, item.by, says)))
    yield rows if items else "Nothing has been learned; `diffproof learnings add TEXT` adds a rule."


def render_hits(subject: str, answers: dict[str, list[dict[str, Any]]]) -> Iterator[RenderableType]:
    if not answers:
        yield style_line(f"Nothing named {subject} is defined in this tree.")
    for heading, hits in answers.items():
        yield style_line(heading, "bold") + Text("" if hits else "  none", "dim")
        for hit in hits:
            symbol = f" in {hit['symbol']}" if hit["symbol"] else ""
            doubt = " (by name only)" if hit["by_name"] else ""
            yield style_line(f"  {hit['location']}", "cyan") + style_line(symbol + doubt, "dim")
            yield style_line(f"      {shorten(hit['code'], 90)}")


def render_diagnoses(diagnoses: Iterable[Diagnosis]) -> Iterator[RenderableType]:
    rows = []
    for each in diagnoses:
        status = Text(f"{each.status:<7}", _STATUS_COLOURS[each.status])
        rows.append((status + Text(f"  {each.name}", "bold"), style_line(each.detail)))
    yield build_grid(rows)


def _format_value(value: object) -> str:
    if isinstance(value, dict):
        value = [
            f"{name} ({_format_value(each)})"
            if isinstance(each, dict)
            else f"{name} = {_format_value(each)}"
            for name, each in value.items()
        ]
    if isinstance(value, list):
        value = ", ".join(value)
    if value in (None, ""):
        return "none"
    return str(value).lower() if isinstance(value, bool) else str(value)


def render_sheets(sheets: Iterable[Sheet]) -> Iterator[RenderableType]:
    for sheet in (each for each in sheets if each.rows):
        rows = build_table(*map(collapse_to_one_line, sheet.headings), whole=1)
        for row in sheet.rows:
            rows.add_row(*(style_line(cell.text) for cell in row))
        yield from (style_line(sheet.title, "bold"), rows)
        yield from (style_line(sheet.note, "dim"), "") if sheet.note else ("",)
