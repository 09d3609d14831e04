"""Resolves the name of an imported module to files in a tree."""

import posixpath
import re
import sys
from collections.abc import Callable, Iterable
from functools import cached_property

from diffproof.codegraph.languages import detect_family
from diffproof.git.tree import Tree

_SCRIPT_ENDINGS = (".ts", ".tsx", ".d.ts", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts")
_PYTHON_ENDINGS = (".py", "/__init__.py")
_HEADER_ENDINGS = (".h", ".hh", ".hpp", ".hxx")
MAX_MANIFESTS = 500


class Modules:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._known: dict[tuple[str, str, str | None], list[str]] = {}

    def files(self, family: str, module: str, importer: str | None) -> list[str]:
        """Return the files that the module may be, nearest first.

        `importer` is None if the importing file is in another repository.
        """
        place = importer and (importer if family == "rust" else posixpath.dirname(importer) + "/")
        if (family, module, place) not in self._known:
            if module.startswith(".") and importer is None:
                return []
            find = {
                "python": self._resolve_python,
                "script": self._resolve_script,
                "go": self._resolve_go,
                "rust": self._resolve_rust,
                "jvm": self._resolve_class,
            }.get(family, self._resolve_include)
            found = [path for path in find(module, importer or "") if detect_family(path) == family]
            self._known[family, module, place] = found
        return self._known[family, module, place]

    def resolve_exactly(self, family: str, module: str, importer: str | None) -> str | None:
        """Return the module's file, if the language's rules leave no doubt about which it is."""
        found = self.files(family, module, importer)
        if family == "script":
            # With several candidates, a declaration file or another suffix may be the one in use.
            return found[0] if len(found) == 1 and module.startswith(".") else None
        if len(found) > 1 and not module.startswith("."):
            roots = {path: _find_import_root(path, module) for path in found}
            found = [p for p in found if roots[p] and (importer or "").startswith(roots[p])]
        return found[0] if len(found) == 1 else None

    def is_or_declares(self, file: str, path: str) -> bool:
        """Return whether `file` is `path`, or is the C header for it.

        A header belongs to the source file of the same name, unless either has a closer match.
        """
        if not _is_a_header(file) or _is_a_header(path) or _get_stem(file) != _get_stem(path):
            return file == path
        same_stem = self._c_by_stem.get(_get_stem(file), ())
        headers = {posixpath.dirname(each) for each in same_stem if _is_a_header(each)}
        paired = headers & {posixpath.dirname(each) for each in same_stem if not _is_a_header(each)}
        folders = {posixpath.dirname(file), posixpath.dirname(path)}
        if folders & paired:
            return len(folders) == 1
        free = (each for each in same_stem if posixpath.dirname(each) not in paired)
        rivals = (_rank_closeness(each, path if _is_a_header(each) else file) for each in free)
        return all(rival <= _rank_closeness(file, path) for rival in rivals)

    def _resolve_python(self, module: str, importer: str) -> list[str]:
        name = module.lstrip(".")
        path = name.replace(".", "/")
        if dots := len(module) - len(name):
            stem = _resolve_relative(importer, "../" * (dots - 1) + path)
            candidates = ((stem + ending).removeprefix("./") for ending in _PYTHON_ENDINGS)
            return self._keep_existing(candidates)
        is_standard = name.partition(".")[0] in sys.stdlib_module_names

        def is_importable(file: str) -> bool:
            root = _find_import_root(file, module)
            if f"{root}__init__.py" in self._tree.entries and root:
                return False
            is_package = f"{root}{path.partition('/')[0]}/__init__.py" in self._tree.entries
            on_the_path = root in ("", "src/") or importer.startswith(root)
            return on_the_path or (is_package and not is_standard)

        matching = self._find_by_ending(importer, (path + ending for ending in _PYTHON_ENDINGS))
        return list(filter(is_importable, matching))

    def _resolve_script(self, module: str, importer: str) -> list[str]:
        def list_candidates(stem: str) -> list[str]:
            # TypeScript writes `./a.js` to mean `./a.ts`.
            bare = re.sub(r"\.[cm]?jsx?$", "", stem)
            indexes = (f"{stem}/index{ending}".removeprefix("./") for ending in _SCRIPT_ENDINGS)
            return [stem, *(bare + ending for ending in _SCRIPT_ENDINGS), *indexes]

        if module.startswith("."):
            return self._keep_existing(list_candidates(_resolve_relative(importer, module)))
        for name, folder in self._npm_packages.items():
            if module == name or module.startswith(f"{name}/"):
                rest = module.removeprefix(name)
                roots = ("src", "lib", ".")
                stems = (posixpath.normpath(f"./{folder}{root}{rest}") for root in roots)
                return self._keep_existing(each for stem in stems for each in list_candidates(stem))
        # Aliases such as `@/a/b` and `@core/a` are set in configuration that we do not read.
        if not re.match(r"[@~#$].*/|src/", module):
            return []
        tails = (module.lstrip("@~#$/"), module.partition("/")[2])
        matches = (self._find_by_ending(importer, list_candidates(tail)) for tail in tails)
        return next(filter(None, matches), [])

    def _resolve_go(self, module: str, importer: str) -> list[str]:
        for name, folder in sorted(self._go_modules.items(), reverse=True):
            if module == name or module.startswith(f"{name}/"):
                return self.in_folder((folder + module.removeprefix(name).lstrip("/")).rstrip("/"))
        if self._go_modules:
            return []
        parts = module.split("/")
        matches = (self.in_folder("/".join(parts[n:])) for n in range(1, len(parts)))
        return next(filter(None, matches), [])

    def _resolve_rust(self, module: str, importer: str) -> list[str]:
        first, *rest = module.split(".")
        own = re.sub(r"(?:(?:^|/)(?:mod|lib|main))?\.rs$", "", importer)
        crate = importer.rpartition("src/")[0] + "src"
        if first in ("self", "super"):
            steps = (".." if part == "super" else part for part in (first, *rest) if part != "self")
            stems = [posixpath.join(own, *steps)]
        elif first == "crate":
            stems = [posixpath.join(crate, *rest)]
        else:
            crates = [self._crates[first] + "src"] if first in self._crates else []
            stems = [posixpath.join(own, first, *rest), *(posixpath.join(c, *rest) for c in crates)]
        endings = (".rs", "/mod.rs", "/lib.rs", "/main.rs")
        candidates = (f"./{stem}{ending}" for stem in stems for ending in endings)
        return self._keep_existing(map(posixpath.normpath, candidates))

    def _resolve_class(self, module: str, importer: str) -> list[str]:
        stem = module.replace(".", "/")
        return self._find_by_ending(importer, (f"{stem}.java", f"{stem}.kt"))

    def _resolve_include(self, module: str, importer: str) -> list[str]:
        names = (module, f"{module}.rb")
        beside = self._keep_existing(_resolve_relative(importer, name) for name in names)
        return beside or self._find_by_ending(importer, names)

    def in_folder(self, folder: str) -> list[str]:
        return self._by_folder.get(folder, [])

    def _keep_existing(self, paths: Iterable[str]) -> list[str]:
        return [path for path in dict.fromkeys(paths) if path in self._tree.entries]

    def _find_by_ending(self, importer: str, tails: Iterable[str]) -> list[str]:
        found = (
            path
            for tail in dict.fromkeys(tails)
            for path in self._by_name.get(tail.rpartition("/")[2], ())
            if f"/{path}".endswith(f"/{tail}")
        )
        return sorted(found, key=lambda path: -measure_nearness(path, importer))

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        return _group_paths(self._tree.entries, posixpath.basename)

    @cached_property
    def _by_folder(self) -> dict[str, list[str]]:
        return _group_paths(self._tree.entries, lambda path: path.rpartition("/")[0])

    @cached_property
    def _c_by_stem(self) -> dict[str, list[str]]:
        paths = (path for path in self._tree.entries if detect_family(path) == "c")
        return _group_paths(paths, _get_stem)

    @cached_property
    def _npm_packages(self) -> dict[str, str]:
        return self._read_package_names("package.json", r'"name"\s*:\s*"([^"]+)"')

    @cached_property
    def _go_modules(self) -> dict[str, str]:
        return self._read_package_names("go.mod", r"(?m)^module\s+(\S+)")

    @cached_property
    def _crates(self) -> dict[str, str]:
        crates = self._read_package_names("Cargo.toml", r'(?m)^name\s*=\s*"([^"]+)"')
        return {name.replace("-", "_"): folder for name, folder in crates.items()}

    def _read_package_names(self, manifest: str, pattern: str) -> dict[str, str]:
        """Map the package name in each manifest of this kind to the manifest's folder."""
        versions = self._tree.read_many(self._by_name.get(manifest, [])[:MAX_MANIFESTS])
        names = {path: re.search(pattern, version.text) for path, version in versions.items()}
        return {name[1]: path.removesuffix(manifest) for path, name in names.items() if name}


def join_module(module: str, name: str) -> str:
    """Return the name of a submodule. A relative module such as `..` already ends in a dot."""
    return f"{module}{name}" if module.endswith(".") or not module else f"{module}.{name}"


def measure_nearness(path: str, other: str) -> int:
    """Count the leading folders that two paths share."""
    return posixpath.commonprefix([path, other]).count("/")


def _rank_closeness(path: str, other: str) -> tuple[int, bool]:
    """Rank by shared folders, then by an equal last folder, as in `include/net`, `src/net`."""
    one, two = posixpath.dirname(path), posixpath.dirname(other)
    return measure_nearness(path, other), posixpath.basename(one) == posixpath.basename(two)


def _is_a_header(path: str) -> bool:
    return path.lower().endswith(_HEADER_ENDINGS)


def _get_stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]


def _find_import_root(file: str, module: str) -> str:
    """Return the folder that must be on `sys.path` for the file to be this module."""
    return file.removesuffix(".py").removesuffix("/__init__").removesuffix(module.replace(".", "/"))


def _resolve_relative(importer: str, relative: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(importer), relative))


def _group_paths(paths: Iterable[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for path in paths:
        groups.setdefault(key(path), []).append(path)
    return groups
