"""Answers a graph question from the command line or from a model's tool call."""

from collections.abc import Collection, Iterable, Iterator

from diffproof.codegraph.graph import Graph, Hit
from diffproof.codegraph.languages import LANGUAGES
from diffproof.codegraph.links import Link, Symbol
from diffproof.domain.text import count
from diffproof.domain.vocabulary import Question

MAX_MATCHING_SYMBOLS = 10
MAX_FILES_NAMED = 3


def ask(graph: Graph, question: Question, subject: str) -> dict[str, list[Hit]]:
    """Return the hits, grouped under headings. The result is empty if the subject is unknown.

    Definitions that share a name each get their own heading.
    """
    if question in (Question.IMPORTERS, Question.DEPENDENCY):
        paths = _resolve_files(graph, subject)
        return {f"Importers of {path}": graph.importers(path) for path in paths}
    symbols = graph.definitions(subject)
    if question in (Question.DEFINITION, Question.LEXICAL):
        hits = [_build_hit(symbol) for symbol in symbols]
        return {f"Definitions of {subject}": hits} if hits else {}
    graph.prepare(symbols[:MAX_MATCHING_SYMBOLS])
    answers = {}
    for symbol in symbols[:MAX_MATCHING_SYMBOLS]:
        name = f"{symbol.definition.symbol} ({symbol.path}:{symbol.definition.start})"
        if question in (Question.CALLERS, Question.REFERENTIAL):
            answers[f"Callers of {name}"] = graph.callers(symbol)
        if question in (Question.CALLEES, Question.REFERENTIAL):
            answers[f"Called by {name}"] = [_build_hit(*each) for each in graph.callees(symbol)]
        if question is Question.REFERENCES:
            answers[f"References to {name}"] = graph.references(symbol)
        if question is Question.TESTS:
            answers[f"Tests that reach {name}"] = graph.tests(symbol)
    if unanswered := len(symbols[MAX_MATCHING_SYMBOLS:]):
        answers[f"{unanswered} more have this name; write Owner.name or PATH:name for one"] = []
    return answers


def describe_absent_files(graph: Graph) -> Iterator[str]:
    """Yield a sentence for each repository that lacks the content of some files."""
    for index in (graph.home, *graph.linked):
        if absent := index.tree.absent:
            where = f"the linked repository {index.name}" if index.name else "the repository"
            # A linked repository's paths are not shown to the models or to the review's readers.
            which = count(len(absent), "file") if index.name else name_files(absent)
            yield (
                f"{which} could not be searched, because {where} lacks the content, "
                "as a partial clone does. Callers and definitions there are not seen."
            )


def name_files(paths: Collection[str]) -> str:
    """Describe the paths briefly, as in `5 files (a, b, c, …)`."""
    names = sorted(paths)[:MAX_FILES_NAMED] + ["…"] * (len(paths) > MAX_FILES_NAMED)
    return f"{count(len(paths), 'file')} ({', '.join(names)})"


def _resolve_files(graph: Graph, subject: str) -> Iterable[str]:
    """Return the files that a path, a module name or a symbol refers to."""
    if graph.home.tree.is_readable(path := subject.strip().removeprefix("./")):
        return [path]
    families = dict.fromkeys(language.family for language in LANGUAGES)
    named = [file for family in families for file in graph.home.modules.files(family, path, None)]
    paths = named or [symbol.path for symbol in graph.definitions(subject)]
    return list(dict.fromkeys(paths))[:MAX_MATCHING_SYMBOLS]


def _build_hit(symbol: Symbol, link: Link = Link.RESOLVED) -> Hit:
    definition = symbol.definition
    return Hit(link is Link.BY_NAME, "", symbol.path, definition.start, definition.symbol)
