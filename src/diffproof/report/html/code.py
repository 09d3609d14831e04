"""Highlighted code as HTML."""

from collections.abc import Iterable, Iterator

from markupsafe import Markup, escape

from diffproof.report.lexing import Piece, split_into_pieces


def render_pieces(pieces: Iterable[Piece], emphasised: range = range(0)) -> Markup:
    """Render a highlighted line, and mark the characters at the `emphasised` positions."""
    parts = (
        f'<span class="{names}">{escape(text)}</span>' if names else escape(text)
        for names, text in _add_emphasis(pieces, emphasised)
        if text
    )
    return Markup("".join(parts))


def highlight_code(code: str, path: str) -> Markup:
    return Markup("\n").join(map(render_pieces, split_into_pieces(code.split("\n"), path)))


def _add_emphasis(pieces: Iterable[Piece], emphasised: range) -> Iterator[Piece]:
    position = 0
    for name, text in pieces:
        start, stop = (max(0, edge - position) for edge in (emphasised.start, emphasised.stop))
        yield from ((name, text[:start]), (f"{name} stress", text[start:stop]), (name, text[stop:]))
        position += len(text)
