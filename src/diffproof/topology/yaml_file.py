"""Reading YAML within limits, and finding the line of any key in it."""

from dataclasses import dataclass
from typing import Any

import yaml

from diffproof.domain.errors import FileError
from diffproof.domain.limits import MAX_POLICY_BYTES, MAX_POLICY_DEPTH, MB

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
MAX_VALUES = 100_000


@dataclass(frozen=True)
class YamlFile:
    source: str
    data: Any
    root: yaml.Node | None

    @classmethod
    def parse(cls, source: str, text: str) -> "YamlFile":
        if len(text) > MAX_POLICY_BYTES:
            raise FileError(source, None, f"it may hold {MAX_POLICY_BYTES // MB} MB at most.")
        try:
            _check_size(source, text)
            root = yaml.compose(text, _Loader)
            _check_keys(source, root)
            return cls(source, yaml.load(text, _Loader), root)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else None
            raise FileError(source, line, f"this is not valid YAML ({error.problem}).") from None
        except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
            # PyYAML raises the last three for a value that does not fit its tag.
            raise FileError(source, None, f"this is not valid YAML ({error}).") from None

    def line_of(self, *path: str | int) -> int | None:
        """The line of a key or item or, if it is missing, of the nearest one around it."""
        node, line = self.root, 1
        for step in path:
            if isinstance(node, yaml.MappingNode):
                pair = next((pair for pair in node.value if pair[0].value == step), None)
                if pair:
                    node, line = pair[1], pair[0].start_mark.line + 1
            elif (
                isinstance(node, yaml.SequenceNode) and isinstance(step, int) and node.value[step:]
            ):
                line, node = node.value[step].start_mark.line + 1, node.value[step]
        return line

    def error(self, path: tuple[str | int, ...], problem: str) -> FileError:
        return FileError(self.source, self.line_of(*path), problem)


def _check_size(source: str, text: str) -> None:
    """Count what the file would hold with its aliases expanded, without expanding them."""
    anchored: dict[str | None, tuple[int, int]] = {}
    around: list[tuple[str | None, int, int]] = []
    values = 0
    for event in yaml.parse(text, _Loader):
        depth = 0
        if isinstance(event, yaml.CollectionStartEvent):
            around.append((event.anchor, values, 0))
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before, inner = around.pop()
            anchored[anchor] = values - before, (depth := inner + 1)
        elif isinstance(event, yaml.ScalarEvent):
            values += (size := 1 + len(event.value) // 100)
            anchored[event.anchor] = size, 0
        elif isinstance(event, yaml.AliasEvent):
            contains_itself = any(anchor == event.anchor for anchor, _, _ in around)
            size, depth = (MAX_VALUES, 0) if contains_itself else anchored.get(event.anchor, (1, 0))
            values += size
        if around:
            around[-1] = (*around[-1][:2], max(around[-1][2], depth))
        line = event.start_mark.line + 1 if event.start_mark else None
        if len(around) + depth > MAX_POLICY_DEPTH:
            raise FileError(source, line, f"it nests deeper than {MAX_POLICY_DEPTH} levels.")
        if values > MAX_VALUES:
            raise FileError(source, line, f"with its aliases it holds over {MAX_VALUES:,} values.")


def _check_keys(source: str, node: yaml.Node | None) -> None:
    """PyYAML lets a repeated key replace the first in silence."""
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _check_keys(source, item)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if str(key.value) in seen:
                raise FileError(source, key.start_mark.line + 1, f"'{key.value}' is set twice.")
            seen.add(str(key.value))
            _check_keys(source, value)
