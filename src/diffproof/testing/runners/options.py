"""Adding options to a runner's command, whether we chose that command or the policy did."""

from collections.abc import Collection
from dataclasses import replace
from typing import TypeVar

from diffproof.testing.check import Check, TestCommand
from diffproof.testing.project import Project
from diffproof.testing.runners.invocation import Invocation, find_invocation

_Command = TypeVar("_Command", Check, TestCommand)


def add_options(command: _Command, program: str, options: str) -> _Command | None:
    """Pass more options to the program, or return None if the command does not name it.

    `program` is a regular expression. Users are still shown the command without the options.
    """
    if not (shown := find_invocation(command.command, program)):
        return None
    if not shown.rest:
        return replace(command, reporting=f"{command.reporting} {options}".strip())
    call: Invocation = find_invocation(command.run_as, program) or shown
    return replace(command, run_as=" ".join([call.start, *call.words, options, call.rest]))


def build_file_check(
    check: Check, call: Invocation, project: Project, path: str, with_values: Collection[str]
) -> Check:
    """Return a policy's check with one test file in place of the tests that it names.

    `with_values` lists the options that take the next word as their value. Those that are left out
    of it lose their value, so it must hold all that take one.
    """
    arguments = call.parse_arguments(lambda option, _: option in with_values)
    inside = replace(project, folder=check.test_command.folder).inside(path)
    options = (each for each in arguments if each.option)
    return Check(check.name, call.build_line(*options, inside))
