"""The Python and Node packages that a project's tests find in the sandbox."""

import posixpath
from collections.abc import Iterable
from dataclasses import dataclass, field
from shlex import join

from pydantic import TypeAdapter, ValidationError

from diffproof.domain.record import Record
from diffproof.sandbox.dependencies import is_within
from diffproof.testing.executor import PROBE_FOLDER, TestExecutor
from diffproof.testing.requirements import normalise_name


class _ListedPackage(Record):
    name: str
    version: str
    modules: tuple[str, ...]
    requires: tuple[str, ...]


@dataclass
class Package:
    versions: set[str] = field(default_factory=set)
    """Node may hold several versions of one package."""
    modules: set[str] = field(default_factory=set)
    """The names under which code imports it."""
    required_by: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class InstalledPackages:
    by_name: dict[str, Package]

    def with_dependants(self, names: Iterable[str]) -> set[str]:
        """Return these packages, and every installed one that needs them, directly or not."""
        pending = list(names)
        found = set(pending)
        while pending:
            package = self.by_name.get(pending.pop(), Package())
            pending += package.required_by - found
            found |= package.required_by
        return found


async def list_packages(
    test_executor: TestExecutor, ecosystem: str, folder: str
) -> InstalledPackages | None:
    """Return the packages for the project in `folder`, or None if they could not be listed."""
    sandbox = test_executor.sandbox
    if ecosystem == "python":
        command = ["python3", f"{PROBE_FOLDER}/list_packages.py"]
    else:
        places = map(posixpath.split, sandbox.shared.folders)
        command = ["node", f"{PROBE_FOLDER}/list_packages.cjs"] + [
            posixpath.join(sandbox.root, place, name)
            for place, name in places
            if name == "node_modules" and (is_within(folder, place) or is_within(place, folder))
        ]
    report = await test_executor.run_probe(sandbox.snapshot.head, join(command), folder)
    try:
        listed = TypeAdapter(list[_ListedPackage]).validate_json(report)
    except ValidationError:
        return None
    packages = {normalise_name(ecosystem, each.name): Package() for each in listed}
    for each in listed:
        name = normalise_name(ecosystem, each.name)
        packages[name].versions.add(each.version)
        packages[name].modules.update(each.modules)
        for required in packages.keys() & {normalise_name(ecosystem, n) for n in each.requires}:
            packages[required].required_by.add(name)
    return InstalledPackages(packages)
