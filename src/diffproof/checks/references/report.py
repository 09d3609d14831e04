"""Reports broken uses: as a finding if the failure is certain, and otherwise as a hint."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from diffproof.checks.base import MAX_SITES
from diffproof.checks.references.fallback_imports import FallbackImports
from diffproof.checks.references.resolve import Resolver
from diffproof.codegraph.graph import Hit
from diffproof.domain.change import FileChange, Version
from diffproof.domain.diagnostic import Hint
from diffproof.domain.finding import Evidence, Finding, Site
from diffproof.domain.vocabulary import Category, Severity, Standing

MAX_NAMED = 3


@dataclass(frozen=True)
class BrokenUse:
    file: FileChange
    name: str
    """The definition in `file` that changed. It is empty if the whole module is gone."""
    hit: Hit
    mismatch: str | None
    """Why the call does not match the new signature, or None if the definition is gone."""
    certain: bool


def report_breaks(
    breaks: list[BrokenUse], head: Resolver, base: Resolver, fallbacks: FallbackImports
) -> Iterator[Finding | Hint]:
    """Report a list of broken uses that all have the same cause."""
    file = breaks[0].file
    is_replaced = any(not each.name for each in breaks) and fallbacks.may_be_replaced(file)
    certain = [each for each in breaks if each.certain and not is_replaced]
    certain.sort(key=lambda each: each.hit)
    if certain and (finding := _build_finding(certain, head, base)):
        yield finding
    else:
        change = "has a new signature" if breaks[0].mismatch else "is gone"
        text = f"{_format_names(breaks)} {change}, which may break {_format_places(breaks)}."
        yield Hint(path=file.path, text=text)


def _build_finding(breaks: list[BrokenUse], head: Resolver, base: Resolver) -> Finding | None:
    file, name, mismatch = breaks[0].file, breaks[0].name, breaks[0].mismatch
    ours = [_build_site(each.hit.path, each.hit.line) for each in breaks if not each.hit.repository]
    # The finding is placed at the changed definition or, failing that, at a remaining use.
    interface = head.interface(file.path) if mismatch else base.interface(file.old_path)
    if (export := interface.exports.get(name)) and file.hunks:
        site = _build_site(file.path, export.line).copy_with(side="new" if mismatch else "old")
        version: Version | None = file.version(site.side)
    elif ours:
        site, version = ours[0], head.index.tree.read(ours[0].path)
    else:
        return None

    places = _format_places(breaks)
    if mismatch:
        title = f"{_format_names(breaks)} is still called in a way that its new signature rejects"
        body = f"The call at {places} no longer fits: {mismatch}. "
        body += "Update the callers, or keep accepting what they pass."
    else:
        title = f"Removing {_format_names(breaks)} breaks the code that still uses it"
        body = f"The import or use at {places} will now fail. "
        body += "Update the code there, or keep the old name available."
    if not ours:
        body += " That is in a linked repository, which breaks once it takes this version."
    resolved = f"Resolved through imports, in the base and after the change: {places}."
    return Finding(
        **site.model_dump(),
        title=title,
        body=body,
        quote=version.excerpt(site.start_line, site.end_line) if version else "",
        severity=Severity.HIGH if ours else Severity.MEDIUM,
        category=Category.CORRECTNESS,
        standing=Standing.VERIFIED,
        rule_ids=("changed-signature" if mismatch else "missing-definition",),
        sources=("references",),
        from_check=True,
        evidence=(Evidence(kind="graph", source="references", detail=resolved),),
        sites=tuple(each for each in dict.fromkeys(ours) if each != site)[:MAX_SITES],
    )


def _build_site(path: str, line: int) -> Site:
    return Site(path=path, start_line=line, end_line=line)


def _format_names(breaks: list[BrokenUse]) -> str:
    return _format_list((each.name or each.file.old_path for each in breaks), "others")


def _format_places(breaks: list[BrokenUse]) -> str:
    return _format_list((each.hit.location for each in breaks), "elsewhere")


def _format_list(items: Iterable[str], rest: str) -> str:
    distinct = list(dict.fromkeys(items))
    named = ", ".join(f"`{item}`" for item in distinct[:MAX_NAMED])
    return f"{named} and {rest}" if distinct[MAX_NAMED:] else named
