"""The base of every record that is stored or printed."""

import ast
import inspect
import sys
from functools import cache
from itertools import pairwise
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, GetJsonSchemaHandler
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema

from diffproof.domain.python_source import parse_python


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True, defer_build=True, json_schema_serialization_defaults_required=True
    )

    def copy_with(self, **changes: Any) -> Self:
        """Return a copy with these fields changed."""
        return self.model_copy(update=changes)

    @classmethod
    def __get_pydantic_json_schema__(
        cls, core_schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> JsonSchemaValue:
        """Describe each field by its docstring.

        pydantic's `use_attribute_docstrings` does this too, but it parses every record's source
        as the record is imported, which adds a tenth of a second to each command.
        """
        schema = handler(core_schema)
        properties = handler.resolve_ref_schema(schema).get("properties", {})
        for owner in cls.__mro__[: cls.__mro__.index(Record)]:
            for name, text in _read_field_docstrings(owner).items():
                properties.get(name, {}).setdefault("description", text)
        return schema


@cache
def _list_classes(module: str) -> dict[str, ast.ClassDef]:
    """Return the module's top-level classes, by name.

    `inspect.getsource` would find a class too, but with a parse that is not safe in threads.
    """
    try:
        tree = parse_python(inspect.getsource(sys.modules[module]))
    except (KeyError, OSError):  # The module has no source.
        return {}
    return {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}


@cache
def _read_field_docstrings(record: type) -> dict[str, str]:
    if not (definition := _list_classes(record.__module__).get(record.__qualname__)):
        return {}  # A record from `create_model` has no source.
    docstrings = {}
    for pair in pairwise(ast.iter_child_nodes(definition)):
        match pair:
            case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                docstrings[name] = inspect.cleandoc(text)
    return docstrings
