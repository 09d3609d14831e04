"""What a module offers and what it uses, in the same terms for Python and JavaScript."""

from dataclasses import dataclass, field
from inspect import Parameter, Signature

from diffproof.codegraph.facts import Chain


@dataclass(frozen=True)
class Export:
    line: int
    signature: Signature | None = None
    """Set only where nothing could make the real one differ."""
    source: tuple[str, Chain] | None = None
    """The module and the names in it, if this only passes them on."""
    is_closed: bool = False
    """It is a class that has only the members that its text shows."""

    def may_break(self, was: "Export") -> bool:
        """Whether some use of what it was might not work with what it is."""
        if self.source or was.source:
            return self.source != was.source
        if not self.signature or not was.signature:
            return False
        before, now = (list(each.parameters.values()) for each in (was.signature, self.signature))
        is_extended = now[: len(before)] == before
        return not is_extended or any(map(_is_required, now[len(before) :]))

    def renamed_parameters(self, was: "Export") -> set[str]:
        """Their old and new names, if that is the only way in which the signatures differ."""
        if not self.signature or not was.signature:
            return set()
        before, now = (list(each.parameters.values()) for each in (was.signature, self.signature))
        shapes = [[(each.kind, each.default) for each in listed] for listed in (before, now)]
        pairs = zip(before, now, strict=True) if shapes[0] == shapes[1] else ()
        return {each.name for old, new in pairs if old != new for each in (old, new)}


@dataclass(frozen=True)
class Arguments:
    positional: int
    keywords: tuple[str, ...] = ()

    def misfit(self, signature: Signature) -> str | None:
        try:
            signature.bind(*[None] * self.positional, **dict.fromkeys(self.keywords))
        except TypeError as error:
            return str(error)
        return None


@dataclass(frozen=True)
class Use:
    module: str | None
    """None for the file's own definitions."""
    chain: Chain
    line: int
    arguments: Arguments | None = None
    """Set for a call with nothing unpacked into it."""
    guarded: bool = False
    """The code around it expects that it may fail."""


@dataclass
class Interface:
    exports: dict[str, Export] = field(default_factory=dict)
    wildcards: list[str] = field(default_factory=list)
    is_open: bool = False
    """It may offer names that cannot be seen in its text."""


def _is_required(parameter: Parameter) -> bool:
    gathers = parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    return parameter.default is Parameter.empty and not gathers
