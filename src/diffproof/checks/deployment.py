"""Collects facts that matter when deploying a change, such as migrations. They are not findings."""

import re
from collections.abc import Iterator

from diffproof.checks.base import Subject
from diffproof.checks.dependencies import (
    describe_dependency_changes,
    describe_lock_change,
    is_manifest,
)
from diffproof.checks.references.by_name import find_removed_definitions
from diffproof.codegraph.facts import Definition
from diffproof.codegraph.languages import detect_family
from diffproof.domain.change import FileChange
from diffproof.domain.diagnostic import DeploymentFact
from diffproof.domain.paths import is_ci, is_illustration, is_lock_file
from diffproof.domain.secrets import mask
from diffproof.domain.text import shorten

_MIGRATION = re.compile(
    r"(?i)(?:^|/)(?:migrations?|db/migrate|alembic/versions|db/changelog)/|(?:^|/)V[\d_.]+__\w+\.sql$"
)
_DESTRUCTIVE = re.compile(
    r"(?i)\b(?:drop[ _]?(?:table|column)|truncate|remove_?(?:field|column)|delete_?model"
    r"|rename[ _]?(?:field|column|table|model|to))\b"
)
_INFRASTRUCTURE = re.compile(
    r"(?i)(?:^|/)(?:(?:docker|container)file[^/]*|(?:docker-)?compose[^/]*\.ya?ml|procfile|fly\.toml"
    r"|serverless\.ya?ml|nginx[^/]*\.conf)$|\.(?:tf|tfvars|bicep|dockerfile)$"
    r"|(?:^|/)(?:k8s|kubernetes|helm|terraform|ansible)/|^(?:charts|deploy|infra)/"
)
_VARIABLE = re.compile(
    r"""(?:(?i:environ(?:\.get)?|getenv|lookupenv|\b_?env(?:\.fetch|::var(?:_os)?)?|EnvironmentVariable)"""
    r"""[(\[]\s*["']|\b(?:process|meta)\.env\.)([A-Z][A-Z0-9_]+)\b"""
)
MAX_VARIABLES = 200
MAX_LOCK_DETAIL = 1000
_MARKED_PUBLIC = {"script": r"\bexports?\b", "rust": r"\bpub ", "csharp": r"\bpublic\b"}
_MARKED_PRIVATE = re.compile(r"\b(?:private|internal|protected)\b|#\w")


def find_deployment_facts(subject: Subject) -> Iterator[DeploymentFact]:
    for file in subject.scannable:
        yield from find_file_facts(file)
    shipped = [file for file in subject.readable if not is_illustration(file.path)]
    yield from _find_new_variables(shipped, subject)
    for file, definition in find_removed_definitions(subject.readable):
        if not is_illustration(file.path) and _is_public(file, definition):
            yield DeploymentFact(kind="removed-symbol", path=file.path, detail=definition.symbol)


def find_file_facts(file: FileChange) -> Iterator[DeploymentFact]:
    """Yield the facts that follow from the kind of file, whether or not a model reads it."""
    path = file.path
    status = f"renamed from {file.old_path}" if file.old_path != path else str(file.status)
    if any(_MIGRATION.search(name) and not is_illustration(name) for name in (path, file.old_path)):
        risky = dict.fromkeys(word.lower() for word in _DESTRUCTIVE.findall(_read_added_text(file)))
        detail = f"{status}; it holds {', '.join(risky)}" if risky else status
        yield DeploymentFact(kind="migration", path=path, detail=detail)
    elif is_manifest(path):
        for change in describe_dependency_changes(path, file.old.text, file.new.text):
            yield DeploymentFact(kind="dependency", path=path, detail=shorten(mask(change), 200))
    elif is_lock_file(path) or is_lock_file(file.old_path):
        detail = shorten(mask(describe_lock_change(file)), MAX_LOCK_DETAIL)
        yield DeploymentFact(kind="dependency", path=path, detail=detail)
    elif is_ci(path):
        yield DeploymentFact(kind="ci", path=path, detail=status)
    elif _INFRASTRUCTURE.search(path):
        yield DeploymentFact(kind="infrastructure", path=path, detail=status)


def _find_new_variables(files: list[FileChange], subject: Subject) -> Iterator[DeploymentFact]:
    """Yield the environment variables that the added lines read and the base never mentions."""
    sources = (file for file in files if detect_family(file.path))
    read = {name: f.path for f in sources for name in _VARIABLE.findall(_read_added_text(f))}
    names = sorted(read)[:MAX_VARIABLES]
    subject.base.search_words(names, None)
    for name in names:
        if not subject.base.find_mentions(name, None):
            yield DeploymentFact(kind="environment", path=read[name], detail=name)


def _read_added_text(file: FileChange) -> str:
    return "\n".join(file.new.excerpt(hunk.new.start, hunk.new.stop - 1) for hunk in file.hunks)


def _is_public(file: FileChange, definition: Definition) -> bool:
    family = detect_family(file.old_path)
    header = file.old.excerpt(definition.start, definition.header_end)
    parts = definition.symbol.split(".")
    if family == "go":
        return all(part[:1].isupper() for part in parts) and "internal/" not in file.old_path
    if family in _MARKED_PUBLIC and not (family == "script" and definition.owner):
        return bool(re.search(_MARKED_PUBLIC[family], header))
    is_static = family == "c" and re.search(r"\bstatic\b", header)
    has_private_name = any(part.startswith("_") for part in parts)
    return not (is_static or has_private_name or _MARKED_PRIVATE.search(header))
