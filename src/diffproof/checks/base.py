"""What the checks have in common."""

from diffproof.domain.change import FileChange
from diffproof.domain.finding import Evidence, Finding, Site
from diffproof.domain.vocabulary import Category, Severity, Standing


class CheckFailed(Exception):
    """A check could not do its work, which makes the review incomplete."""


def raised(
    check: str,
    rule: str,
    file: FileChange,
    lines: list[int],
    *,
    title: str,
    body: str,
    severity: Severity,
    category: Category,
) -> Finding:
    """One finding for the same fault on each of these lines of the new file."""
    first, *others = dict.fromkeys(lines)
    return Finding(
        title=title,
        body=body,
        path=file.path,
        start_line=first,
        end_line=first,
        quote=file.new.excerpt(first, first),
        severity=severity,
        category=category,
        standing=Standing.VERIFIED,
        rule_ids=(rule,),
        sources=(check,),
        from_check=True,
        evidence=(Evidence(kind="check", source=check, detail=f"{rule}: {title}"),),
        sites=tuple(Site(path=file.path, start_line=line, end_line=line) for line in others),
    )
