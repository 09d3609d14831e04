"""A review as Markdown that is safe to post anywhere."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from diffproof.domain.finding import Finding, Proof
from diffproof.domain.review import Review
from diffproof.report import phrases
from diffproof.report.safety import inert, markdown_block, markdown_code, markdown_text


def render_markdown(review: Review) -> str:
    return inert("\n\n".join(_blocks(review)) + "\n")


def _blocks(review: Review) -> Iterator[str]:
    yield f"# diffproof: {review.verdict}"
    yield from map(markdown_text, filter(None, [review.headline, review.walkthrough]))
    if approval := review.approval:
        command = phrases.next_step(approval)
        next_step = f" To decide: {markdown_code(command)}, or `reject`." if command else ""
        standing = markdown_text(phrases.decision(approval))
        yield f"**{standing}** {markdown_text(approval.reason)}{next_step}"
    if review.teams:
        yield "\n".join(
            f"- **{markdown_text(f'{team.id}: {team.verdict}')}** ({team.confidence:.2f}). "
            + markdown_text(team.reasoning)
            for team in review.teams
        )
    yield from (f"**Note:** {markdown_text(note)}" for note in review.notes)
    for finding in review.findings:
        yield from _finding(finding)

    if review.diagram:
        yield from ("## Map", f"```mermaid\n{review.diagram}\n```")
    if facts := phrases.deployment(review.deployment):
        yield from ("## Deployment", "\n".join(f"- {markdown_text(fact)}" for fact in facts))
    yield "## Coverage"
    yield f"{markdown_code(review.target)}: {phrases.coverage_tally(review.coverage)}."
    missed = [
        f"- **Missed:** {markdown_text(f'{sources}: {cause}')}"
        for sources, cause in phrases.gaps_by_cause(review.gaps)
    ]
    missed += [
        f"- {markdown_code(entry.path)} {entry.status}"
        + (f": {markdown_text(entry.reason or '')}" if entry.status == "skipped" else "")
        for entry in review.coverage
        if entry.status != "reviewed"
    ]
    if missed:
        yield "\n".join(missed)
    if review.checks:
        yield "\n".join(
            f"- Check {markdown_code(check.name)} {markdown_text(phrases.check_outcome(check))}"
            for check in review.checks
        )
    elif phrases.has_no_checks(review):
        yield f"Checks: {phrases.NO_CHECKS}."
    if review.withheld:
        yield f"Withheld: {phrases.tally(str(finding.reason) for finding in review.withheld)}."
    yield markdown_text(f"{phrases.cost(review)} · session {review.id}")


def _finding(finding: Finding) -> Iterator[str]:
    yield f"## {finding.severity.capitalize()}: {markdown_text(finding.title)}"
    blocks = " · **blocks the merge**" if finding.blocking else ""
    yield f"{markdown_code(finding.location)}{blocks} · {markdown_text(phrases.facts(finding))}"
    lines, more = phrases.quoted_lines(finding)
    language = re.sub(r"\W", "", PurePosixPath(finding.path).suffix)
    yield markdown_block("\n".join(lines + [f"… {more} more"] * bool(more)), language)
    for number, piece in enumerate(re.split(r"(?ms)^```\w*\n(.*?)\n```$", finding.body)):
        paragraphs = filter(None, map(markdown_text, re.split(r"\n\s*\n", piece)))
        yield from [markdown_block(piece)] if number % 2 else paragraphs
    if finding.sites:
        yield f"Also at {', '.join(markdown_code(site.location) for site in finding.sites)}."
    if proof := finding.proof:
        yield from _proof(proof, language)
    if finding.fix:
        yield f"**{markdown_text(phrases.fix_label(finding.fix))}**"
        yield markdown_block("\n".join(phrases.fix_lines(finding)), "diff")
    yield from map(markdown_text, phrases.setbacks(finding))


def _proof(proof: Proof, language: str) -> Iterator[str]:
    yield f"<details><summary>{phrases.proof_label(proof)}</summary>"
    if proof.test_path and proof.test_code:
        yield f"{markdown_text(proof.contract)} In {markdown_code(proof.test_path)}:"
        yield markdown_block(proof.test_code.strip(), language)
    yield markdown_block(proof.command, "sh")
    for heading, output in phrases.proof_outputs(proof):
        yield from (f"{heading}:", markdown_block(output))
    yield "</details>"
