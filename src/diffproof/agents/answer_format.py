"""Describing the shape of an answer in a prompt, in about half the tokens of its JSON Schema."""

import json
from functools import cache
from typing import Any

from pydantic import BaseModel

from diffproof.agents.prompting import render

Schema = dict[str, Any]


@cache
def describe_answer(answer: type[BaseModel]) -> str:
    schema = answer.model_json_schema()
    return render("answer", shape=_describe(schema, schema.get("$defs", {})))


def _describe(schema: Schema, definitions: dict[str, Schema]) -> str:
    if reference := schema.get("$ref"):
        return _describe(definitions[reference.rpartition("/")[2]], definitions)
    if options := schema.get("anyOf"):
        return "|".join(
            _describe(each, definitions) for each in options if each != {"type": "null"}
        )
    if words := schema.get("enum"):
        return "|".join(json.dumps(word, ensure_ascii=False) for word in words)
    if "items" in schema:
        return f"[{_describe(schema['items'], definitions)}]"
    if "properties" in schema:
        fields = (_describe_field(name, schema, definitions) for name in schema["properties"])
        return "\n".join(["{", *fields, "}"])
    if "minimum" in schema and "maximum" in schema:
        return f"{schema['type']} from {schema['minimum']:g} to {schema['maximum']:g}"
    return str(schema["type"])


def _describe_field(name: str, parent: Schema, definitions: dict[str, Schema]) -> str:
    schema = parent["properties"][name]
    notes = ["" if name in parent.get("required", ()) else "Optional.", schema.get("description")]
    comment = " ".join(filter(None, notes))
    # A model would copy a comma after the last field, and that is not valid JSON.
    comma = "" if name == list(parent["properties"])[-1] else ","
    field = f'"{name}": {_describe(schema, definitions)}{comma}'
    return f"{field} // {comment}" if comment else field
