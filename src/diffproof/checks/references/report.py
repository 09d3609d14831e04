"""Wording what broke: a finding if it is certain, and otherwise a hint."""

import posixpath
from dataclasses import dataclass

from diffproof.checks.base import MOST_SITES, Subject
from diffproof.checks.references.resolve import Resolver
from diffproof.domain.change import FileChange
from diffproof.domain.diagnostic import Hint
from diffproof.domain.finding import Evidence, Finding, Site
from diffproof.domain.paths import is_prose
from diffproof.domain.vocabulary import Category, Severity, Standing
from diffproof.graph.graph import Hit, module_word
from diffproof.graph.languages import family_of

_PLACES_NAMED = 5


@dataclass(frozen=True)
class Break:
    hit: Hit
    misfit: str | None
    """Why a call does not fit. None if what it uses is gone."""
    certain: bool


def report(
    file: FileChange,
    name: str,
    breaks: list[Break],
    head: Resolver,
    base: Resolver,
    subject: Subject,
) -> Finding | Hint:
    """`name` is empty when the whole module is gone."""
    what = f"`{name or file.old_path}`"
    is_sure = bool(name) or not _may_be_replaced(file, subject)
    certain = sorted((each for each in breaks if each.certain and is_sure), key=lambda b: b.hit)
    misfit = (certain or breaks)[0].misfit
    ours = [_at(each.hit.path, each.hit.line) for each in certain if not each.hit.repository]

    # It is reported at the changed definition, or else where it is still imported.
    side = head if misfit else base
    export = side.interface(file.path if misfit else file.old_path).exports.get(name)
    site = ours[0] if ours else None
    if export and file.hunks:
        site = _at(file.path, export.line).but(side="new" if misfit else "old")
    if not certain or not site:
        change = "has a new signature" if misfit else "is gone"
        return Hint(path=file.path, text=f"{what} {change}, which may break {_places(breaks)}.")

    if misfit:
        title = f"{what} is still called in a way that its new signature rejects"
        body = f"The call at {_places(certain)} no longer fits: {misfit}. "
        body += "Update the callers, or keep accepting what they pass."
    else:
        title = f"{what} is gone, but is still used"
        body = f"It is still imported or used at {_places(certain)}, which will now fail. "
        body += "Update the code there, or keep the old name available."
    if not ours:
        body += " That is in a linked repository, which breaks once it takes this version."
    version = file.version(site.side) if export and file.hunks else head.index.tree.read(site.path)
    resolved = f"Resolved through imports, in the base and after the change: {_places(certain)}."
    return Finding(
        **site.model_dump(),
        title=title,
        body=body,
        quote=version.excerpt(site.start_line, site.end_line) if version else "",
        severity=Severity.HIGH if ours else Severity.MEDIUM,
        category=Category.CORRECTNESS,
        standing=Standing.VERIFIED,
        rule_ids=("changed-signature" if misfit else "missing-definition",),
        sources=("references",),
        from_check=True,
        evidence=(Evidence(kind="graph", source="references", detail=resolved),),
        sites=tuple(each for each in ours[:MOST_SITES] if each != site),
    )


def _at(path: str, line: int) -> Site:
    return Site(path=path, start_line=line, end_line=line)


def _places(breaks: list[Break]) -> str:
    named = ", ".join(f"`{each.hit.location}`" for each in breaks[:_PLACES_NAMED])
    return f"{named} and elsewhere" if breaks[_PLACES_NAMED:] else named


def _may_be_replaced(file: FileChange, subject: Subject) -> bool:
    """Something that is built, generated or installed may now stand in for the module."""
    stem = file.old_path.rpartition(".")[0].removesuffix("/__init__")
    twins = subject.graph.home.modules.in_folder(posixpath.dirname(stem))
    word = module_word(file.old_path).encode()
    settings = (f for f in subject.scannable if not family_of(f.path) and not is_prose(f.path))
    newly_named = any(word in each.new.data and word not in each.old.data for each in settings)
    return newly_named or any(each.startswith(f"{stem}.") for each in twins)
