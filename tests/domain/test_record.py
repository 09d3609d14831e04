from pydantic import Field, create_model

from diffproof.domain.record import Record


class Parent(Record):
    inherited: int
    """From the parent."""
    redefined: int
    """Replaced below."""


class Child(Parent):
    """About the class."""

    plain: int
    redefined: int
    """From the child,
    on two lines."""
    stated: int = Field(description="From the field.")
    """Not used."""


def test_a_schema_describes_each_field_by_its_docstring():
    schema = create_model("Made", __base__=Child, added=int).model_json_schema()
    assert {name: each.get("description") for name, each in schema["properties"].items()} == {
        "inherited": "From the parent.",
        "redefined": "From the child,\non two lines.",
        "plain": None,
        "stated": "From the field.",
        "added": None,
    }
