"""Choosing PYTHONPATH, so that tests import the tree and not a copy from `pip install .`."""

import posixpath
import sys
from collections import defaultdict

from diffproof.domain.paths import is_illustration
from diffproof.testing.project import Projects

_INSTALLABLE = ("pyproject.toml", "setup.py", "setup.cfg")


def find_import_roots(projects: Projects, folder: str) -> list[str]:
    """Return the import roots for a command that runs in `folder`, its own project's first."""
    own, inside = projects.around(folder), defaultdict[str, set[str]](set)
    for path in (each for each in projects.paths if each.endswith(".py")):
        while path:
            path, name = posixpath.split(path)
            inside[path].add(name)

    def packages(root: str) -> set[str]:
        return {n for n in inside[root] if "__init__.py" in inside[posixpath.join(root, n)]}

    def is_safe(root: str) -> bool:
        """Whether the root shadows neither the standard library nor the project's own folders.

        A package anywhere on the path wins over a folder of the same name with no `__init__.py`.
        """
        names = packages(root) | {name[:-3] for name in inside[root] if name.endswith(".py")}
        hidden = (inside[own] - packages(own)) & packages(root)
        is_a_source = posixpath.basename(root) == "src"
        return names.isdisjoint(sys.stdlib_module_names) and (is_a_source or not hidden)

    roots = []
    for project in dict.fromkeys([own, *projects.folders]):
        manifests = projects.manifests.get(project, [])
        is_installable = any(path.endswith(_INSTALLABLE) for path in manifests)
        if project not in (own, "") and (not is_installable or is_illustration(manifests[0])):
            continue
        source = posixpath.join(project, "src")
        is_a_layout = inside[source] and "__init__.py" not in inside[source]
        if is_a_layout and (is_installable or packages(source)) and is_safe(source):
            roots.append(source)
        if project in (own, "") or (not is_a_layout and is_safe(project)):
            roots.append(project)
    return [root for root in roots if ":" not in root]
