"""The `markdown` format. Its text is escaped, so that it is safe to post anywhere."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from diffproof.domain.finding import Finding, Proof
from diffproof.domain.review import Review
from diffproof.report import phrases
from diffproof.report.formats import Report
from diffproof.report.safety import disarm_ci_commands, markdown_block, markdown_code, markdown_text

DOWNLOAD_NAME = "review.md"


def render(report: Report) -> str:
    return disarm_ci_commands("\n\n".join(_render_blocks(report.review)) + "\n")


def _render_blocks(review: Review) -> Iterator[str]:
    yield f"# diffproof: {review.verdict}"
    yield from map(markdown_text, filter(None, [review.headline, review.walkthrough]))
    if approval := review.approval:
        command = phrases.next_step(approval)
        next_step = f" To decide: {markdown_code(command)}, or `reject`." if command else ""
        standing = markdown_text(phrases.decision(approval))
        yield f"**{standing}** {markdown_text(approval.reason)}{next_step}"
    if lines := render_teams(review):
        yield "\n".join(lines)
    yield from (f"**Note:** {markdown_text(note)}" for note in review.notes)
    for finding in review.findings:
        yield from _render_finding(finding)

    if review.diagram:
        yield from ("## Map", f"```mermaid\n{review.diagram}\n```")
    if facts := phrases.deployment(review.deployment):
        yield from ("## Deployment", "\n".join(f"- {markdown_text(fact)}" for fact in facts))
    yield "## Coverage"
    yield f"{markdown_code(review.target)}: {phrases.coverage_tally(review.coverage)}."
    left_out = [
        f"- {markdown_code(entry.path)} {entry.status}"
        + (f": {markdown_text(entry.reason or '')}" if entry.status == "skipped" else "")
        for entry in review.coverage
        if entry.status != "reviewed"
    ]
    if lines := [*render_gaps(review), *left_out, *render_checks(review)]:
        yield "\n".join(lines)
    if review.withheld:
        yield f"Withheld: {phrases.tally(str(finding.reason) for finding in review.withheld)}."
    yield markdown_text(f"{phrases.cost(review)} · session {review.id}")


def render_teams(review: Review) -> list[str]:
    return [
        f"- **{markdown_text(f'{team.id}: {team.verdict}')}** ({team.confidence:.2f}). "
        + markdown_text(team.reasoning)
        for team in review.teams
    ]


def render_checks(review: Review) -> list[str]:
    return [
        f"- **Check** {markdown_code(check.name)} {markdown_text(phrases.check_outcome(check))}"
        for check in review.checks
    ] or [f"- **Checks:** {phrases.NO_CHECKS}"] * phrases.has_no_checks(review)


def render_gaps(review: Review) -> list[str]:
    return [
        f"- **Missed:** {markdown_text(f'{sources}: {cause}')}"
        for sources, cause in phrases.gaps_by_cause(review.gaps)
    ]


def _render_finding(finding: Finding) -> Iterator[str]:
    yield f"## {finding.severity.capitalize()}: {markdown_text(finding.title)}"
    blocks = " · **blocks the merge**" if finding.blocking else ""
    yield f"{markdown_code(finding.location)}{blocks} · {markdown_text(phrases.facts(finding))}"
    yield from (*render_quote(finding), *render_explanation(finding))
    if finding.fix:
        yield from (
            f"**{markdown_text(phrases.fix_label(finding.fix))}**",
            render_fix_diff(finding),
        )
    yield from map(markdown_text, phrases.setbacks(finding))


def render_quote(finding: Finding) -> list[str]:
    lines, more = phrases.quoted_lines(finding)
    code = "\n".join(lines + [f"… {more} more"] * bool(more))
    return [markdown_block(code, _guess_language(finding.path))] if code else []


def render_explanation(finding: Finding) -> Iterator[str]:
    yield from render_paragraphs(finding.body)
    if finding.sites:
        yield f"Also at {', '.join(markdown_code(site.location) for site in finding.sites)}."
    if proof := finding.proof:
        yield render_details(phrases.proof_label(proof), _render_proof(proof))


def render_paragraphs(text: str) -> Iterator[str]:
    """Render a model's text. Only its code spans and fenced blocks keep their Markdown meaning."""
    for number, piece in enumerate(re.split(r"(?ms)^```\w*\n(.*?)\n```$", text)):
        plain = filter(None, map(markdown_text, re.split(r"\n\s*\n", piece)))
        yield from [markdown_block(piece)] if number % 2 else plain


def render_fix_diff(finding: Finding) -> str:
    return markdown_block("\n".join(phrases.fix_lines(finding)), "diff")


def render_details(title: str, blocks: Iterable[str]) -> str:
    """Render a collapsed section. The title is not escaped, so it must not be untrusted text."""
    return "\n\n".join([f"<details><summary>{title}</summary>", *blocks, "</details>"])


def _render_proof(proof: Proof) -> Iterator[str]:
    if proof.test_path and proof.test_code:
        yield f"{markdown_text(proof.contract)} In {markdown_code(proof.test_path)}:"
        yield markdown_block(proof.test_code.strip(), _guess_language(proof.test_path))
    yield markdown_block(proof.command, "sh")
    for heading, output in phrases.proof_outputs(proof):
        yield from (f"{heading}:", markdown_block(output))


def _guess_language(path: str) -> str:
    return re.sub(r"\W", "", PurePosixPath(path).suffix)
