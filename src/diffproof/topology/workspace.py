"""A workspace: the built-in files, overridden by the repository's, then by the operator's."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel, ValidationError

from diffproof.domain.errors import FileError, reword_validation_error, suggest
from diffproof.domain.roles import McpServer
from diffproof.domain.session import Origin, WorkspaceFile
from diffproof.topology import schema
from diffproof.topology.yaml_file import YamlFile

BUILTIN = Path(__file__).with_name("builtin")
D = TypeVar("D", bound=schema.WorkspaceDocument)
KeyPath = tuple[str | int, ...]
_NOT_THE_OPERATORS = "this is ignored; only the operator can declare an MCP server or tool."


@dataclass(frozen=True)
class WorkspaceEntry(Generic[D]):
    document: D
    file: YamlFile
    origin: Origin


@dataclass
class Workspace:
    topologies: dict[str, WorkspaceEntry[schema.Topology]] = field(default_factory=dict)
    archetypes: dict[str, WorkspaceEntry[schema.Archetype]] = field(default_factory=dict)
    skills: dict[str, WorkspaceEntry[schema.Skill]] = field(default_factory=dict)
    servers: dict[str, McpServer] = field(default_factory=dict)
    ignored: list[str] = field(default_factory=list)
    """The keys in its files that have no effect, each with its file and line."""
    notes: list[str] = field(default_factory=list)
    """What a review's reader should know about it."""

    def add(self, file: YamlFile, origin: Origin) -> None:
        kind = file.data.get("kind") if isinstance(file.data, dict) else None
        if not isinstance(kind, str) or kind not in schema.KINDS:
            if (
                isinstance(file.data, dict)
                and file.data.get("apiVersion") == "swarmkit/v1"
                and kind
            ):
                self.ignored.append(str(file.error(("kind",), f"a {kind} is ignored.")))
                return
            raise file.error(
                ("kind",), f"kind cannot be '{kind}'; {suggest(str(kind), schema.KINDS)}"
            )
        document = _validate(schema.KINDS[kind], file)
        self.ignored += _find_ignored_keys(
            document, file, is_ours=document.apiVersion == "diffproof/v1"
        )
        if isinstance(document, schema.Topology):
            self._put(
                self.topologies, document.metadata.name, WorkspaceEntry(document, file, origin)
            )
        elif isinstance(document, schema.Archetype):
            self._put(self.archetypes, document.metadata.id, WorkspaceEntry(document, file, origin))
        elif isinstance(document, schema.Skill):
            self._put(self.skills, document.metadata.id, WorkspaceEntry(document, file, origin))
            if (
                isinstance(document.implementation, schema.McpSkill)
                and origin is not Origin.OPERATOR
            ):
                self.notes.append(str(file.error(("implementation",), _NOT_THE_OPERATORS)))
        elif isinstance(document, schema.WorkspaceSettings):
            self._add_servers(document.mcp_servers, file, origin)

    def unnamed_skills(self) -> dict[str, WorkspaceEntry[schema.Skill]]:
        """Users' skills that no file names. A repository cannot claim one of the operator's."""
        named: dict[str, set[Origin]] = {}
        for kind in (self.topologies, self.archetypes, self.skills):
            for entry in kind.values():
                for name in _list_skill_names(entry.document):
                    named.setdefault(name, set()).add(entry.origin)
        return {
            name: entry
            for name, entry in self.skills.items()
            if entry.origin is not Origin.BUILT_IN
            and not (
                named.get(name, set()) & {Origin.BUILT_IN, Origin.OPERATOR}
                if entry.origin is Origin.OPERATOR
                else name in named
            )
        }

    def _put(
        self, entries: dict[str, WorkspaceEntry[D]], name: str, entry: WorkspaceEntry[D]
    ) -> None:
        if (earlier := entries.get(name)) and earlier.origin == entry.origin:
            problem = f"'{name}' is also defined in {earlier.file.source}."
            raise entry.file.error(("metadata",), problem)
        if earlier and earlier.origin is Origin.BUILT_IN and entry.origin is not Origin.OPERATOR:
            self.notes.append(f"{entry.file.source} replaces the built-in '{name}'.")
        entries[name] = entry

    def _add_servers(self, servers: list[schema.Server], file: YamlFile, origin: Origin) -> None:
        if servers and origin is not Origin.OPERATOR:
            self.notes.append(str(file.error(("mcp_servers",), _NOT_THE_OPERATORS)))
            return
        for each in servers:
            # The server never starts in the repository, where a launcher such as npx would find the
            # change's code.
            folder = str(Path(file.source).parent / (each.cwd or ""))
            url = each.endpoint if each.transport == "http" else None
            self.servers[each.id] = McpServer(
                each.id, tuple(each.command), url, each.env, each.headers, folder
            )


def load_workspace(files: Iterable[WorkspaceFile] = ()) -> Workspace:
    workspace = Workspace()
    for file in _read_builtin_files():
        workspace.add(file, Origin.BUILT_IN)
    for each in files:
        if (parsed := YamlFile.parse(each.source, each.text)).data is not None:
            workspace.add(parsed, each.origin)
    return workspace


@cache
def _read_builtin_files() -> list[YamlFile]:
    paths = sorted(BUILTIN.rglob("*.yaml"))
    return [YamlFile.parse(f"built-in {path.name}", path.read_text("utf-8")) for path in paths]


def _list_skill_names(shape: object) -> Iterator[str]:
    match shape:
        case schema.Topology():
            yield from _list_skill_names(shape.agents.root)
        case schema.Archetype():
            yield from _list_skill_names(shape.defaults)
        case schema.Skill(implementation=schema.ComposedSkill(composes=parts)):
            yield from parts
        case schema.Defaults():
            yield from (name for name in shape.skills or () if isinstance(name, str))
            if isinstance(shape, schema.AgentNode):
                yield from shape.skills_additional
                yield from (name for child in shape.children for name in _list_skill_names(child))


def _validate(shape: type[D], file: YamlFile) -> D:
    try:
        return shape.model_validate(file.data)
    except ValidationError as error:
        first = error.errors()[0]
        key = next((s for s in reversed(first["loc"]) if isinstance(s, str) and "-" not in s), "it")
        said = reword_validation_error(first["msg"])
        problem = (
            f"'{key}' is missing" if first["type"] == "missing" else f"'{key}' is not valid: {said}"
        )
        raise file.error(first["loc"], f"{problem}.") from None


def _find_ignored_keys(
    shape: object, file: YamlFile, *, is_ours: bool, at: KeyPath = ()
) -> Iterator[str]:
    """A key that nearly spells one of ours is a mistake, unless the file is SwarmKit's."""
    if isinstance(shape, list):
        for number, item in enumerate(shape):
            yield from _find_ignored_keys(item, file, is_ours=is_ours, at=(*at, number))
    if not isinstance(shape, BaseModel):
        return
    known = list(type(shape).model_fields)
    for key in shape.model_extra or ():
        if is_ours and (close := get_close_matches(key.lower(), known, n=1, cutoff=0.75)):
            raise FileError(
                file.source,
                file.line_of(*at, key),
                f"unknown key '{key}'; did you mean '{close[0]}'?",
            )
        yield str(file.error((*at, key), f"'{key}' is ignored."))
    for key in known:
        yield from _find_ignored_keys(getattr(shape, key), file, is_ours=is_ours, at=(*at, key))
