"""Finds each use of a definition that worked in the base and may fail after the change."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from diffproof.checks.base import Subject, build_check_finding
from diffproof.checks.references.fallback_imports import FallbackImports
from diffproof.checks.references.interface import Use
from diffproof.checks.references.report import BrokenUse, report_breaks
from diffproof.checks.references.resolve import FAMILIES, Resolution, ResolutionKind, Resolver, Step
from diffproof.codegraph.graph import Hit, module_word
from diffproof.codegraph.index import Index
from diffproof.codegraph.languages import detect_family
from diffproof.domain.change import FileChange, Status
from diffproof.domain.diagnostic import Hint
from diffproof.domain.finding import Finding
from diffproof.domain.paths import is_fixture, is_generated
from diffproof.domain.review import Gap
from diffproof.domain.text import count
from diffproof.domain.vocabulary import Severity

MAX_CANDIDATES = 2000
MAX_PLACES = 21
"""One more than a finding lists. Once this many uses are broken, the search for more stops."""
_TYPESCRIPT_SUFFIXES = (".ts", ".tsx", ".mts", ".cts")


def check_references(subject: Subject) -> Iterator[Finding | Hint | Gap]:
    head, base = Resolver(subject.graph.home), Resolver(subject.base)
    fallbacks = FallbackImports(subject)
    existing = [file for file in subject.scannable if file.status is not Status.ADDED]
    for family in FAMILIES:
        files = [file for file in existing if detect_family(file.old_path) == family]
        suspects = {step: file for file in files for step in _find_suspects(file, head, base)}
        search = _UseSearch(family, suspects, head, base, fallbacks)
        breaks: dict[Step, dict[tuple[str, Hit], BrokenUse]] = {}
        for users in (head, *map(Resolver, subject.graph.linked)) if suspects else ():
            for found in search.find_broken_uses(users):
                # Everything removed from one file makes one finding. Each changed signature makes
                # its own.
                cause = (found.file.old_path, found.name if found.mismatch else "")
                breaks.setdefault(cause, {}).setdefault((found.name, found.hit), found)
        for by_place in breaks.values():
            yield from report_breaks(list(by_place.values()), head, base, fallbacks)
        for file in files:
            yield from _check_relative_imports(file, family, head, base)
        if suspects:
            yield from _report_absent_files(subject, family)


def _report_absent_files(subject: Subject, family: str) -> Iterator[Gap]:
    """A file that a partial clone lacks may use what the change removed or altered."""
    absent = (path for path in subject.graph.home.tree.absent if not _is_fixture_or_generated(path))
    if paths := sorted(path for path in absent if detect_family(path) == family):
        yield Gap(
            source="references",
            cause=(
                "the change removes or alters a definition, and this partial clone lacks "
                f"{count(len(paths), 'file')} that may use it, such as {paths[0]}; "
                "run `git sparse-checkout disable`, or review in a full clone"
            ),
        )


def _check_relative_imports(
    file: FileChange, family: str, head: Resolver, base: Resolver
) -> Iterator[Finding]:
    """Report a moved file's relative imports that worked only from its old folder."""
    has_moved = posixpath.dirname(file.path) != posixpath.dirname(file.old_path)
    if not has_moved or detect_family(file.path) != family or _is_fixture_or_generated(file.path):
        return
    lines = [
        use.line
        for use in head.uses(file.path, {"import"})
        if (use.module or "").startswith(".")
        and not use.guarded
        and use.line not in file.added_lines
        and head.resolve(use, family, file.path).outcome is ResolutionKind.MISSING
        and all(
            r.resolve(use, family, file.old_path).outcome is ResolutionKind.FOUND
            for r in (base, head)
        )
    ]
    if lines:
        yield build_check_finding(
            "references",
            "missing-definition",
            file,
            lines,
            title="Moving this file breaks its relative imports",
            body=f"The import is written for `{file.old_path}`, and fails from here. Update it.",
            severity=Severity.HIGH,
        )


def _find_suspects(file: FileChange, head: Resolver, base: Resolver) -> Iterator[Step]:
    """Yield the suspects: the module or its exports, if the change removed or altered them."""
    if file.status is not Status.MODIFIED:
        yield file.old_path, ""
    if file.hunks:
        old, new = base.interface(file.old_path), head.interface(file.path)
        for name, was in old.exports.items():
            owner, dot, _ = name.partition(".")
            if name in new.exports:
                is_suspect = new.exports[name].may_break(was)
            else:  # A method that is gone may now be inherited.
                is_suspect = not dot or (owner in new.exports and new.exports[owner].is_closed)
            if is_suspect:
                yield file.old_path, name
        is_deleted = file.status is Status.DELETED
        dropped = () if is_deleted else set(old.wildcards) - set(new.wildcards)
        for name in sorted(base.find_wildcard_names(file.old_path, dropped) - new.exports.keys()):
            yield file.old_path, name


@dataclass(frozen=True)
class _UseSearch:
    family: str
    suspects: dict[Step, FileChange]
    head: Resolver
    base: Resolver
    fallbacks: FallbackImports

    def find_broken_uses(self, users: Resolver) -> Iterator[BrokenUse]:
        """Yield the broken uses in one repository's files."""
        proven: Counter[Step] = Counter()
        for path, steps in self._find_candidates(users.index):
            importer = path if users is self.head else None
            unsettled = [step for step in steps if proven[step] < MAX_PLACES]
            names = {
                word
                for step in unsettled
                for word in (_list_search_words(*step)[0], *step[1].split("."))
            }
            for use in users.uses(path, names - {""}) if names else ():
                before = self.base.resolve(use, self.family, importer)
                blamed = next((step for step in before.trail if step in self.suspects), None)
                worked = before.outcome is ResolutionKind.FOUND
                if not blamed or not worked or _check_arguments(use, before):
                    continue
                now = self.head.resolve(use, self.family, importer)
                mismatch = _check_arguments(use, now)
                if not mismatch and now.outcome is ResolutionKind.FOUND:
                    continue
                source, name = blamed
                # JavaScript lets a call pass too few arguments, or too many.
                typed = all(each.endswith(_TYPESCRIPT_SUFFIXES) for each in (path, source))
                allowed = mismatch and self.family == "script" and not typed
                certain = not (allowed or use.guarded or now.outcome is ResolutionKind.UNKNOWN)
                if certain and not name and not mismatch:
                    certain = not self.fallbacks.may_resolve_elsewhere(use, before, source)
                proven[blamed] += certain
                hit = Hit(False, users.index.name, path, use.line, "")
                yield BrokenUse(self.suspects[blamed], name, hit, mismatch, certain)

    def _find_candidates(self, index: Index) -> Iterator[tuple[str, list[Step]]]:
        """Yield the files that may use a suspect, smallest first, each with its suspects."""
        words = (word for step in self.suspects for word in _list_search_words(*step))
        index.search_words(words, self.family)
        steps: dict[str, list[Step]] = {}
        for path, name in self.suspects:
            named, *modules = (
                index.find_mentions(word, self.family) for word in _list_search_words(path, name)
            )
            package = posixpath.dirname(path) or path
            for each in named:
                # In Python, a file outside the package must name the module or one above it.
                could_import = each.startswith(package) or any(each in files for files in modules)
                if (could_import or self.family == "script") and not _is_fixture_or_generated(each):
                    steps.setdefault(each, []).append((path, name))
        versions = index.tree.read_many(sorted(steps)[:MAX_CANDIDATES])
        by_size = sorted(versions, key=lambda path: len(versions[path].data))
        prefilters = {step: self._build_prefilter(step) for step in self.suspects}
        for path in by_size:
            data = versions[path].data
            yield path, [step for step in steps[path] if re.search(prefilters[step], data)]

    def _build_prefilter(self, step: Step) -> bytes:
        """Return a pattern that a file must match to be worth parsing.

        A renamed parameter breaks only the calls that pass it by name.
        """
        was = self.base.interface(step[0]).exports.get(step[1])
        now = self.head.interface(step[0]).exports.get(step[1])
        names = now.find_renamed_parameters(was) if was and now and self.family != "script" else ()
        keyword = rb"(?:[(,]|[#\\][^#\\\n]*\n)\s*(?:%b)\s*=" % "|".join(names).encode()
        return keyword if names else b""


def _is_fixture_or_generated(path: str) -> bool:
    return is_fixture(path) or is_generated(path)


def _list_search_words(path: str, name: str) -> list[str]:
    """Return the word that every use must contain, then the words that may name the module."""
    module = module_word(path)
    needed = module if name in ("", "default") else name.rpartition(".")[2]
    return [needed, module, *path.split("/")[:-1]]


def _check_arguments(use: Use, target: Resolution) -> str | None:
    return use.arguments.mismatch(target.signature) if use.arguments and target.signature else None
