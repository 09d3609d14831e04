"""The input, the error and the finding builder that all checks share."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from diffproof.codegraph.graph import Graph
from diffproof.codegraph.index import Index
from diffproof.domain.change import FileChange
from diffproof.domain.finding import Evidence, Finding, Site
from diffproof.domain.paths import is_credential
from diffproof.domain.secrets import MASK
from diffproof.domain.vocabulary import Category, Severity, Standing

MAX_SITES = 20


class CheckFailed(Exception):
    """A check could not do its work, which makes the review incomplete."""


@dataclass(frozen=True)
class Subject:
    readable: Sequence[FileChange]
    scannable: Sequence[FileChange]
    """Every changed file that the policy does not skip, including those that no model reads."""
    graph: Graph
    base: Index


def build_check_finding(
    check: str,
    rule: str,
    file: FileChange,
    lines: Iterable[int],
    *,
    title: str,
    body: str,
    severity: Severity,
    category: Category = Category.CORRECTNESS,
) -> Finding:
    """Build one finding for a problem that occurs on each of these lines of the new file."""
    first, *others = dict.fromkeys(max(1, min(line, len(file.new.lines))) for line in lines)
    return Finding(
        title=title,
        body=body,
        path=file.path,
        start_line=first,
        end_line=first,
        quote=_quote_line(file, first),
        severity=severity,
        category=category,
        standing=Standing.VERIFIED,
        rule_ids=(rule,),
        sources=(check,),
        from_check=True,
        evidence=(Evidence(kind="check", source=check, detail=f"{rule}: {title}"),),
        sites=tuple(Site(path=file.path, start_line=n, end_line=n) for n in others[:MAX_SITES]),
    )


def _quote_line(file: FileChange, line: int) -> str:
    """Quote a line. From a credential file, quote only the name of a masked secret.

    The rest of such a line may hold secrets that were not recognised.
    """
    quote = file.new.excerpt(line, line)
    if not is_credential(file.path) and not is_credential(file.old_path):
        return quote
    before, masked, _ = quote.partition(MASK)
    name = re.search(r"[\w.-]*\W*$", before[-60:])
    return name[0] + masked if name and masked else MASK
