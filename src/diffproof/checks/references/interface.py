"""Records of what a module exports and uses, shared by Python and JavaScript."""

from dataclasses import dataclass, field
from inspect import Parameter, Signature

from diffproof.codegraph.facts import Chain


@dataclass(frozen=True)
class Export:
    line: int
    signature: Signature | None = None
    """The signature, if nothing could make it different at run time."""
    source: tuple[str, Chain] | None = None
    """For a re-export, the module that it comes from and the names to look up there."""
    is_closed: bool = False
    """True for a class whose members are all visible in its source."""

    def may_break(self, was: "Export") -> bool:
        """Return whether some use of the old export might fail with this one."""
        if self.source or was.source:
            return self.source != was.source
        if not self.signature or not was.signature:
            return False
        before, now = (list(each.parameters.values()) for each in (was.signature, self.signature))
        is_extended = now[: len(before)] == before
        return not is_extended or any(map(_is_required, now[len(before) :]))

    def find_renamed_parameters(self, was: "Export") -> set[str]:
        """Return the old and new parameter names, if the signatures differ in nothing else."""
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

    def mismatch(self, signature: Signature) -> str | None:
        try:
            signature.bind(*[None] * self.positional, **dict.fromkeys(self.keywords))
        except TypeError as error:
            return str(error)
        return None


@dataclass(frozen=True)
class Use:
    module: str | None
    """The imported module, or None for a use of the file's own definition."""
    chain: Chain
    line: int
    arguments: Arguments | None = None
    """The arguments, if this is a call that unpacks no list or mapping."""
    guarded: bool = False
    """True if the surrounding code expects that the use may fail."""


@dataclass
class Interface:
    exports: dict[str, Export] = field(default_factory=dict)
    wildcards: list[str] = field(default_factory=list)
    is_open: bool = False
    """True if the module may export names that are not visible in its source."""


def _is_required(parameter: Parameter) -> bool:
    gathers = parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    return parameter.default is Parameter.empty and not gathers
