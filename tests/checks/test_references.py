import ast

import pytest

from diffproof.checks.references.check import check_references
from diffproof.checks.references.newer_python import rewrite_newer_syntax
from diffproof.checks.references.python_uses import find_python_uses
from diffproof.checks.references.script import read_script
from diffproof.codegraph.languages import detect_language
from diffproof.domain.policy import Policy
from tests.support.checks import run_check
from tests.support.repo import Repo

LIB = "def load(path, mode='r'): ...\n\nclass Box:\n    def __init__(self, size): ...\n"
GONE = "class Box:\n    def __init__(self, size): ...\n"
STRICTER = LIB.replace("mode='r'", "mode")
PACKAGE = {"pkg/__init__.py": "from .lib import Box\n", "pkg/lib.py": LIB}
TS = "export function load(path: string, mode?: string) {}\nexport default 1\n"
TS_STRICTER = TS.replace("mode?", "mode")


@pytest.fixture
def broken(repo):
    """The places that the blocking findings name."""

    def broken(before, after):
        found = run_check(check_references, repo.change(before, after))
        assert all(Policy().blocks(f) and f.quote for f in found)
        places = [place for f in found for place in (f, *f.sites)]
        return [f"{p.path}:{p.start_line}" for p in places if p.path not in after]

    return broken


@pytest.mark.parametrize(
    ("user", "lib", "line"),
    [
        ("from pkg.lib import load", GONE, 1),
        ("from pkg.lib import (\n    Box,\n    load as read,\n)", GONE, 3),
        ("import pkg.lib\nhandler = pkg.lib.load", GONE, 2),
        ("from pkg import lib\ndef f():\n    lib.load(1)", GONE, 3),
        ("from pkg.lib import load", LIB.replace("load", "read"), 1),
        ("from pkg.lib import load", GONE + "SIZES = [load for load in (1, 2)]\n", 1),
        ("from pkg.lib import load", GONE + "SIZES = {k: load for k, load in ()}\n", 1),
        ("import pkg.lib", None, 1),
        ("from pkg.lib import load\nload(1)\nload(1, 'w')", STRICTER, 2),
        ("from pkg.lib import load\nload(1, mode='w')", LIB.replace("mode", "how"), 2),
        ("from pkg.lib import load\nload(1,  # w\n  mode = 1)", LIB.replace("mode", "how"), 2),
        ("from pkg.lib import load\nload(1, 'w')", LIB.replace("mode", "*, mode"), 2),
        ("from pkg import Box\nBox(1)", LIB.replace("size", "size, colour"), 2),
    ],
)
def test_python_that_must_fail(broken, user, lib, line):
    assert f"app.py:{line}" in broken(PACKAGE | {"app.py": user}, {"pkg/lib.py": lib})


def test_python_that_is_newer_than_the_interpreter(broken):
    lib = "type Mode = str\n" + LIB.replace("load(", "load[T](")
    user = 'from pkg.lib import Mode, load\nprint(f"{load("a")}")\n'
    after = {"pkg/lib.py": lib.replace("mode='r'", "mode").replace("Mode", "How")}
    assert sorted(broken({"pkg/lib.py": lib, "app.py": user}, after)) == ["app.py:1", "app.py:2"]


@pytest.mark.parametrize(
    "code",
    [
        "def f[T: int = str, *Ts, **P](a: T): ...",
        "class A[\n    T,  # The item.\n](B): ...",
        "type A[T] = (\n    list[T]  # Or a set.\n)\ntype(a).b = 1",
        'a = ("a"  # One.\n    f"{d["k"]!r:>{w}} {f"{b}"}"\n    "c")',
        'a = t"""\n{b}\n""" + t"c"',
        "try: pass\nexcept A, B: pass",
        "lazy import json",
        'type A = int\nmatch a:\n    case {"k": "a" "b"}: pass',
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_newer_syntax_is_rewritten_line_for_line(code, newline):
    data = f"{code}\nlast = 1\n".replace("\n", newline).encode()
    assert ast.parse(rewrite_newer_syntax(data)).body[-1].lineno == data.count(b"\n")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_user_in_an_unchanged_wide_file(broken, encoding):
    user = "\ufeffimport { load } from './lib'\r\nload('a')\r\n".encode(encoding)
    assert broken({"lib.ts": TS, "app.ts": user}, {"lib.ts": TS_STRICTER}) == ["app.ts:2"]


@pytest.mark.parametrize(
    ("user", "after"),
    [
        ("from pkg.lib import load", {"pkg/lib.py": "from .io import load\n" + GONE, "pkg/io.py": LIB}),
        ("from pkg.lib import load", {"pkg/lib.py": "from .io import *\n", "pkg/io.py": LIB}),
        ("from pkg.lib import load", {"pkg/lib.py": "from json import *\n" + GONE}),
        ("from pkg.lib import load", {"pkg/lib.py": GONE + "def __getattr__(name): ...\n"}),
        ("from pkg.lib import load", {"pkg/lib.py": GONE + "[(load := f) for f in [print]]\n"}),
        ("import pkg.lib", {"pkg/lib.py": GONE + "[load(1) for load in [print]]\n"}),
        ("from pkg.lib import load", {"pkg/lib.py": GONE + "globals()['load'] = 1\n"}),
        ("from pkg.lib import load", {"pkg/lib.py": GONE + "if 1:\n    load = print\n"}),
        ("from pkg.lib import load", {"pkg/lib.py": None, "pkg/lib/__init__.py": LIB}),
        ("from pkg.lib import load", {"pkg/lib.py": None, "pkg/lib.pyx": "cdef int x\n"}),
        ("from pkg.lib import load", {"pkg/lib.py": GONE, "app.py": "load = 1\n"}),
        ("from json import load\nload()", {"pkg/lib.py": GONE}),
        ("try:\n    from pkg.lib import load\nexcept ImportError:\n    load = None", {"pkg/lib.py": GONE}),
        ("from pkg import lib\nif hasattr(lib, 'load'):\n    lib.load(1)", {"pkg/lib.py": GONE}),
        ("from pkg import lib\ndef f(lib):\n    lib.load(1)", {"pkg/lib.py": GONE}),
        ("from pkg.lib import load\nload(*args)\nload(1, **options)", {"pkg/lib.py": STRICTER}),
        ("from pkg.lib import load\nload(1)", {"pkg/lib.py": "@supply\n" + STRICTER}),
        ("from pkg.lib import load\nload(1, mode=2)", {"pkg/lib.py": LIB.replace("mode='r'", "**kw")}),
        ("from pkg.lib import load\nwith raises(TypeError):\n    load(1)", {"pkg/lib.py": STRICTER}),
        ("from pkg.lib import load\nload()", {"pkg/lib.py": STRICTER}),
    ],
)  # fmt: skip
def test_python_that_may_well_work_or_was_broken_before(broken, user, after):
    assert broken(PACKAGE | {"app.py": user}, after) == []


def test_a_method_called_in_its_own_class(repo, review):
    source = "class A:\n    def f(self, x): ...\n    def g(self):\n        self.f(1)\n"
    repo.change({"a.py": source}, {"a.py": source.replace("x)", "x, y)")})
    [finding] = review("--no-model")["findings"]
    assert (finding["start_line"], finding["sites"][0]["start_line"]) == (2, 4)
    assert "missing a required argument: 'y'" in finding["body"]


def test_a_renamed_module_in_a_src_layout(repo, review):
    repo.commit(
        {f"src/{path}": text for path, text in PACKAGE.items()} | {"tests/t.py": "import pkg.lib\n"}
    )
    repo.git("mv", "src/pkg/lib.py", "src/pkg/library.py")
    [finding] = review("--no-model")["findings"]
    assert [p["path"] for p in (finding, *finding["sites"])] == [
        "src/pkg/__init__.py",
        "tests/t.py",
    ]
    assert finding["quote"] == "from .lib import Box"


@pytest.mark.parametrize(
    ("user", "lib", "lines"),
    [
        ("import { load } from './lib'", "export default 1", [1]),
        ("import one from './lib.js'", "export function load() {}", [1]),
        ("export { load } from './lib'", "export default 1", [1]),
        ("import * as lib from './lib'\nlib.load('a')", "export default 1", [2]),
        ("import { load } from './index'", "export default 1", [1]),
        ("import './lib'", None, [1]),
        ("import { load as l } from './lib'\nl('a')\nl('a', 'b')", TS_STRICTER, [2]),
        ("import { load } from './lib'\nload('a', 'b')", TS.replace(", mode?: string", ""), [2]),
        ("import { load } from './lib'", "export { load } from 'elsewhere'", []),
        ("import { load } from './lib'", "export * from 'elsewhere'", []),
        ("import { load } from './lib'", "const read = 1\nexport { read as load }", []),
        ("import { load } from './lib'", "export const { load } = make()", []),
        ("import { load } from 'lib'", "export default 1", []),
        ("import { load } from './lib'\nload(...all)", TS_STRICTER, []),
        ("import { load } from './lib'\nconst f = (load) => load('a')", TS_STRICTER, []),
        ("import { load } from './lib'\n// @ts-expect-error\nload('a')", TS_STRICTER, []),
        ("import { load } from './lib'\nload('a')", "export function load(a: string): void\n" + TS_STRICTER, []),
    ],
)  # fmt: skip
def test_typescript(broken, user, lib, lines):
    found = broken(
        {"lib.ts": TS, "index.ts": "export * from './lib'", "app.ts": user}, {"lib.ts": lib}
    )
    assert [place for place in found if place.startswith("app")] == [f"app.ts:{n}" for n in lines]


@pytest.mark.parametrize(
    ("lib", "lines"),
    [
        ("module.exports = { other }", ["app.js:2"]),
        ("exports.load = (a, b) => 1", []),
        ("module.exports = { ...rest }", []),
        ("exports.other = 1\nObject.assign(exports, rest)", []),
    ],
)
def test_commonjs(broken, lib, lines):
    before = {
        "lib.js": "module.exports = { load }",
        "app.js": "const { load } = require('./lib')\nload(1)",
    }
    assert broken(before, {"lib.js": lib}) == lines


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            {
                "lib.js": "export function load(a) {}",
                "app.js": "import {load} from './lib'\nload(1)",
            },
            {"lib.js": "export function load(a, b) {}"},
        ),
        (
            {"lib.go": "package a\nfunc load() {}", "app.go": "package a\nfunc f() { load() }"},
            {"lib.go": "package a\n"},
        ),
    ],
)
def test_what_is_less_certain_is_a_hint_to_the_specialists(repo, model, review, before, after):
    repo.change(before, after)
    assert review()["verdict"] == "approve"
    hints = model.specialists[0].text.partition("could not be sure")[2]
    assert "`load`" in hints
    assert ":2" in hints


@pytest.mark.parametrize("form", ["json", "markdown", "sarif", "text"])
def test_a_linked_repository_shows_its_callers_and_never_its_code(repo, model, cli, tmp_path, form):
    private = "from pkg.lib import load\ndef job():\n    load(trade_secret)\n"
    other = Repo(tmp_path / "billing").commit({"jobs.py": private})
    repo.change(PACKAGE, {"pkg/lib.py": STRICTER})

    result = cli("review", "--all", "--link", other.path, "--format", form)

    assert (result.code, "billing:jobs.py:3" in result.out) == (0, True)
    assert '<related path="billing:jobs.py:3"' in model.specialists[0].text
    assert not any("trade_secret" in text for text in (result.out, *(c.text for c in model.calls)))


def test_all_that_is_gone_from_a_file_is_one_finding(repo, review):
    repo.change({"lib.py": LIB, "app.py": "from lib import Box, load\n"}, {"lib.py": "x = 1\n"})
    [finding] = review("--no-model")["findings"]
    assert finding["title"] == "Removing `Box`, `load` breaks the code that still uses it"
    assert (finding["blocking"], finding["sources"]) == (True, ["references"])


F, USES_F = "def f(): ...\n", "from util import f\n"
CLASS = "class A:\n    def f(self): ...\n    def g(self):\n        self.f()\n"
NO_METHOD = CLASS.replace("    def f(self): ...\n", "")
EXPORTS = {"a.js": "exports.f = () => 1\nexports.g = 1\n"}
TS_CLASS = "export class A { constructor(private x: number) {} }\n"
FILLER = "x = 1\n" * 9


@pytest.fixture
def blocks(repo):
    def blocks(before, after):
        return any(map(Policy().blocks, run_check(check_references, repo.change(before, after))))

    return blocks


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"json.py": F, "b.py": "from json import f\n"}, {"json.py": None}),
        ({"yaml.py": F, "b.py": "from yaml import f\n", "requirements.txt": "PyYAML\n"}, {"yaml.py": None}),
        ({"s/redis.py": FILLER, "s/b.py": "import redis\n"}, {"s/redis.py": None, "s/demo.py": FILLER}),
        ({"util.py": F, "b.py": USES_F}, {"util.py": None, "lib/util.py": F}),
        ({"p/__init__.py": "", "p/a.py": F, "b.py": "import p\nfrom p import a\n"}, {"p/__init__.py": None}),
        ({"util.py": F, "b.py": USES_F}, {"util.py": None, ".gitignore": "util.py\n"}),
        ({"util.py": F, "b.py": USES_F}, {"util.py": "def f(a, a): ...\n"}),
        ({"a.py": F + "def g(f): f()\n"}, {"a.py": "def g(f): f()\n"}),
        ({"a.py": F, "b.py": "import a\ntry:\n    a.f()\nexcept Exception: ...\n"}, {"a.py": FILLER}),
        ({"a.py": "def open(): ...\n", "b.py": "from a import *\nopen()\n"}, {"a.py": FILLER}),
        ({"a.py": CLASS}, {"a.py": NO_METHOD, "b.py": "from a import A\nclass B(A):\n    def f(self): ...\n"}),
        ({"a.py": CLASS}, {"a.py": NO_METHOD + "    def __init__(self):\n        self.f = print\n"}),
        ({"a.py": CLASS}, {"a.py": NO_METHOD.replace("A:", "A(dict):")}),
        (EXPORTS | {"m.js": "try {\n  const a = require('./a')\n} catch {}\n"}, {"a.js": None}),
        (EXPORTS | {"m.js": "const a = require('./a')\na.f?.()\n"}, {"a.js": "exports.g = 1\n"}),
        (EXPORTS | {"m.js": "const a = require('./a')\nif (a.f) a.f()\n"}, {"a.js": "exports.g = 1\n"}),
        ({"a.ts": "export const N = {}\n", "m.ts": "import {N} from './a'\n"}, {"a.ts": "export namespace N.M {}\n"}),
        ({"a.ts": TS, "m.ts": "import {load} from './a'\nload('a')\n"}, {"a.ts": "type P = 1 | void\n" + TS.replace("?: string", ": P")}),
        ({"a.ts": TS, "m.ts": "import './a'\n"}, {"a.ts": None, "a.ios.ts": "f()\n"}),
        ({"util.py": F, "util.py.in": F, "b.py": USES_F}, {"util.py": None}),
        ({"c/index.js": "f()\n", "m.js": "const c = require('./c')\n"}, {"c/index.js": None, "c.json": "{}"}),
    ],
)  # fmt: skip
def test_what_may_still_work_does_not_block(blocks, before, after):
    assert not blocks(before, after)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"a.py": F, "b.py": "import a\nx = a.f" + ".b" * 1500}, {"a.py": FILLER}),
        ({"util.py": F, "b.py": USES_F}, {"util.py": None, "ci.yml": "utility: 1\n"}),
        ({"util.py": F, "b.py": "import util\nutil.f()\n"}, {"util.py": None}),
        ({"util.py": F, "b.py": USES_F, "p/__init__.py": ""}, {"util.py": None, "p/util.py": F}),
        ({"p/__init__.py": F, "p/a.py": "", "b.py": "from p import f\n"}, {"p/__init__.py": None}),
        ({"a.ts": TS, "a.test.ts": "", "a.css": "", "m.ts": "import './a'\n"}, {"a.ts": None}),
        ({"util.py": F, "util.yaml": "", "b.py": USES_F}, {"util.py": None}),
        ({"i.ts": "export {default} from './a'\nexport * from './a'\n", "a.ts": TS, "m.ts": "import a from './i'\n"}, {"i.ts": "export * from './a'\n"}),
        ({"util.py": "from a import *\n", "a.py": F, "b.py": USES_F}, {"util.py": FILLER}),
        ({"i.ts": "export * from './a'\n", "a.ts": TS, "m.ts": "import {load} from './i'\n"}, {"i.ts": "export const b = 1\n"}),
        ({"a.py": F, "b.py": "from a import *\nf()\n"}, {"a.py": FILLER}),
        ({"a.py": CLASS}, {"a.py": NO_METHOD}),
        ({"a.py": "class A:\n    @staticmethod\n    def f(): ...\n", "b.py": "from a import A\nA.f()\n"}, {"a.py": "class A: ...\n"}),
        ({"a.py": CLASS, "b.py": "from a import A\nA()\n"}, {"a.py": CLASS + "    def __init__(self, x): ...\n"}),
        ({"p/u.py": F, "p/a.py": "from .u import f\n" + FILLER}, {"p/a.py": None, "p/s/a.py": "from .u import f\n" + FILLER}),
        ({"a.ts": TS, "m.ts": "import './a'\n"}, {"m.ts": None, "s/m.ts": "import './a'\n"}),
        ({"a.ts": TS_CLASS, "m.ts": "import {A} from './a'\nnew A(1)\n"}, {"a.ts": TS_CLASS.replace(")", ", y: number)")}),
        ({"util.py": F, "b.py": USES_F + "if conversion:\n    f()\n"}, {"util.py": "def f(x): ...\n"}),
        ({"util.py": F, "b.py": f"try:\n    {USES_F}finally: ...\n"}, {"util.py": FILLER}),
        ({"util.py": F, "b.py": USES_F}, {"util.py": "def g(): return locals()\n"}),
        ({"a.ts": TS, "m.ts": "import {load} from './a'\nload('a')\n"}, {"a.ts": TS_STRICTER.replace("{}", "{ /* arguments */ }")}),
    ],
)  # fmt: skip
def test_what_must_fail_blocks(blocks, before, after):
    assert blocks(before, after)


def test_a_long_comment_of_type_aliases_is_scanned_once():
    source = "// " + "type a= " * 200_000 + "\n" + TS
    assert read_script(detect_language("a.ts"), "a.ts", source.encode()).exports["load"].signature


def test_a_long_comment_of_classes_and_members_is_scanned_once(blocks):
    comment = "# A " + "class a(" * 100_000 + ".f" * 100_000 + "\n"
    assert blocks({"a.py": CLASS, "b.py": comment}, {"a.py": NO_METHOD})


@pytest.mark.parametrize(
    ("code", "guarded"),
    [
        ("class A:\n    def g(self):\n        self.lib = lib.load(1)", [False]),
        ("def g(app):\n    app.load = lib.load(1)", [False]),
        ("lib.load = print\nlib.load(1)", []),
        ("class A:\n    def load(self):\n        self.load = print\n        self.load(1)", []),
        ("try: lib.load(1)\nexcept Exception: lib.load(2)\nelse: lib.load(3)", [True, False, False]),
        ("try: lib.load(1)\nexcept TypeError: lib.load(2)\nfinally: lib.load(3)", [True, True, False]),
        ("try: import fast\nexcept Exception: lib.load(1)\nelse: lib.load(2)", [True, True]),
    ],
)  # fmt: skip
def test_which_calls_are_patched_or_guarded(code, guarded):
    uses = find_python_uses(f"from pkg import lib\n{code}".encode(), {"load", "A"})
    assert [use.guarded for use in uses if use.arguments] == guarded
