"""Finds the definitions that a change removes, in any language, and hints at their callers."""

from collections.abc import Iterator, Sequence

from diffproof.checks.base import Subject
from diffproof.codegraph.extract import parse_facts
from diffproof.codegraph.facts import Definition
from diffproof.codegraph.links import Symbol
from diffproof.domain.change import FileChange
from diffproof.domain.diagnostic import Hint

MAX_SYMBOLS = 50
MAX_PLACES_NAMED = 5


def find_removed_definitions(files: Sequence[FileChange]) -> list[tuple[FileChange, Definition]]:
    """Return the definitions that were removed, and not moved to another file.

    The members of a removed type are not listed separately.
    """
    old = {
        (file.path, definition.symbol): (file, definition)
        for file in files
        if file.old.data
        for definition in _list_non_local_definitions(file.old_path, file.old.data)
    }
    if not old:
        return []
    now = {(f.path, d.symbol) for f in files for d in parse_facts(f.path, f.new.data).definitions}
    moved = {symbol for _, symbol in now - old.keys()}
    gone = {(path, symbol) for path, symbol in old.keys() - now if symbol not in moved}
    members = {(path, name) for path, name in gone if (path, name.rpartition(".")[0]) in gone}
    return [found for key, found in old.items() if key in gone and key not in members]


def hint_at_callers(subject: Subject) -> Iterator[Hint]:
    removed = find_removed_definitions(subject.readable)[:MAX_SYMBOLS]
    symbols = [Symbol(file.old_path, definition) for file, definition in removed]
    subject.graph.prepare(symbols)
    for (file, definition), symbol in zip(removed, symbols, strict=True):
        if callers := subject.graph.callers(symbol):
            places = "; ".join(map(str, callers[:MAX_PLACES_NAMED]))
            text = f"`{definition.symbol}` is removed, and may still be called at {places}."
            yield Hint(path=file.path, text=text)


def _list_non_local_definitions(path: str, data: bytes) -> Iterator[Definition]:
    """Return the definitions that are not inside a function."""
    definitions = parse_facts(path, data).definitions
    return (d for d in definitions if d.parent is None or definitions[d.parent].kind == "type")
