import pytest

from tests.support.repo import Repo, numbered

# In each project `good` calls the `save` of the first file, and `other` that of the second.
PROJECTS = {
    "python": {
        "app/store.py": "def save(): helper()\ndef helper(): ...\n",
        "app/cache.py": "def save(): ...\n",
        "app/__init__.py": "from .store import save\n",
        "good.py": "from app import save as keep\ndef good(): keep()\n",
        "other.py": "import app.cache\ndef other(): app.cache.save()\n",
    },
    "javascript": {
        "lib/store.js": "function save() { helper() }\nfunction helper() {}\nmodule.exports = {save}\n",
        "lib/cache.js": "exports.save = () => {}\n",
        "good.js": "const store = require('./lib/store')\nfunction good() { store.save() }\n",
        "other.js": "const { save } = require('./lib/cache')\nfunction other() { save() }\n",
    },
    "typescript": {
        "src/lib/store.ts": "export function save() { helper() }\nconst helper = () => {}\n",
        "src/lib/cache.ts": "export const save = () => {}\n",
        "src/lib/index.ts": "export * from './store.js'\n",
        "src/good.tsx": "import { save } from '@/lib'\nconst good = () => <a b={save()} />\n",
        "src/other.ts": "import * as c from './lib/cache'\nfunction other() { c.save() }\n",
    },
    "go": {
        "store/a.go": "package store\nfunc save() { helper() }\n",
        "cache/a.go": "package cache\nfunc save() {}\n",
        "store/b.go": "package store\nfunc helper() {}\n",
        "go.mod": "module example.com/m\n",
        "good.go": 'package m\nimport s "example.com/m/store"\nfunc good() { s.save() }\n',
        "other.go": 'package m\nimport "example.com/m/cache"\nfunc other() { cache.save() }\n',
    },
    "java": {
        "src/a/Store.java": "package a;\nclass Store { static void save() { helper(); }\nstatic void helper() {} }\n",
        "src/b/Store.java": "package b;\nclass Store { static void save() {} }\n",
        "src/c/G.java": "package c;\nimport a.Store;\nclass G {\nvoid good() { Store.save(); } }\n",
        "src/c/O.java": "package c;\nimport static b.Store.save;\nclass O {\nvoid other() { save(); } }\n",
    },
    "kotlin": {
        "store.kt": "package a\nfun save() { helper() }\nfun helper() {}\n",
        "cache.kt": "package b\nfun save() {}\n",
        "good.kt": "package c\nimport a.save\nfun good() { save() }\n",
        "other.kt": "package c\nimport b.save\nfun other() { save() }\n",
    },
    "rust": {
        "src/store.rs": "pub fn save() { helper() }\nfn helper() {}\n",
        "src/cache/mod.rs": "pub fn save() {}\n",
        "src/good.rs": "use crate::store::{self};\nfn good() { assert!(store::save()) }\n",
        "src/other.rs": "fn other() { crate::cache::save() }\n",
    },
    "c": {
        "src/store.c": "void helper(void) {}\nvoid save(void) { helper(); }\n",
        "src/other.c": "static void save(void) {}\nvoid other(void) { save(); }\n",
        "include/store.h": "void save(void);\n",
        "src/good.c": '#include "store.h"\nvoid good(void) { save(); }\n',
    },
    "c++": {
        "store.hpp": "struct Store {\nstatic void save() { helper(); }\nstatic void helper() {} };\n",
        "cache.hpp": "struct Cache {\nstatic void save() {} };\n",
        "good.cpp": '#include "store.hpp"\nvoid good() { Store::save(); }\n',
        "other.cpp": '#include "cache.hpp"\nvoid other() { Cache::save(); }\n',
    },
    "c#": {
        "A/Store.cs": "namespace A;\nclass Store {\nstatic void save() { helper(); }\nstatic void helper() {} }\n",
        "B/Store.cs": "namespace B;\nclass Store {\nstatic void save() {} }\n",
        "G.cs": "using A;\nclass G {\nvoid good() { Store.save(); } }\n",
        "O.cs": "using B;\nclass O {\nvoid other() { Store.save(); } }\n",
    },
    "ruby": {
        "lib/store.rb": "class Store\ndef self.save\nhelper\nend\ndef self.helper; end\nend\n",
        "lib/cache.rb": "class Cache\ndef self.save; end\nend\n",
        "good.rb": "require 'store'\ndef good; Store.save; end\n",
        "other.rb": "require_relative 'lib/cache'\ndef other; Cache.save; end\n",
    },
    "php": {
        "src/Store.php": "<?php namespace A;\nclass Store {\nstatic function save() { self::helper(); }\nstatic function helper() {} }\n",
        "lib/Store.php": "<?php namespace B;\nclass Store {\nstatic function save() {} }\n",
        "good.php": "<?php use A\\Store as S;\nfunction good() { S::save(); }\n",
        "other.php": "<?php use B\\Store;\nfunction other() { Store::save(); }\n",
    },
}  # fmt: skip


@pytest.fixture
def query(cli):
    def query(kind, symbol, *options):
        result = cli("graph", "query", kind, symbol, "--format", "json", *options)
        assert result.code == 0, result.err
        return result.json

    return query


def names(hits):
    return [hit["symbol"].rpartition(".")[2] + "?" * hit["by_name"] for hit in hits]


@pytest.mark.parametrize("language", PROJECTS)
def test_imports_tell_namesakes_apart(repo, query, language):
    repo.commit(PROJECTS[language])
    first, second, *_ = PROJECTS[language]
    assert {hit["path"] for hit in query("definition", "save")} == {first, second}
    assert names(query("callers", f"{first}:save")) == ["good"]
    assert names(query("callers", f"{second}:save")) == ["other"]
    assert names(query("callees", f"{first}:save")) == ["helper"]
    assert [hit["path"] for hit in query("callees", "good")] == [first]
    assert query("importers", first)


SHOP = {
    "shop/cart.py": "LIMIT = 3\nclass Cart:\n    def total(self): ...\n    def show(self):\n        self.total()\n",
    "shop/order.py": "class Order:\n    def total(self): ...\n    def pay(self):\n        self.total()\n",
    "shop/view.py": "from shop.cart import LIMIT\ndef page(cart):\n    cart.total()\n    return LIMIT  # LIMIT\n",
    "tests/test_view.py": "from shop.view import page\ndef test_page():\n    page(1)\n",
    "tests/test_other.py": "def test_nothing(): ...\n",
}


def test_a_match_by_name_alone_says_so(repo, query, cli):
    repo.commit(SHOP)
    assert names(query("callers", "Cart.total")) == ["show", "page?"]
    assert (
        "shop/view.py:3 in page (by name only)"
        in cli("graph", "query", "callers", "Cart.total").out
    )


def test_references_tests_and_the_other_names_for_questions(repo, query):
    repo.write(SHOP)
    assert [hit["location"] for hit in query("references", "LIMIT")] == [
        "shop/view.py:1",
        "shop/view.py:4",
    ]
    assert names(query("tests", "shop.view.page")) == ["test_page"]
    assert names(query("tests", "Cart.total")) == ["test_page?"]
    assert query("lexical", "page") == query("definition", "page")
    assert [hit["path"] for hit in query("dependency", "shop.cart")] == ["shop/view.py"]
    assert names(query("referential", "page")) == ["test_page"]
    assert query("callers", "nothing_of_the_kind") == query("callers", "a(b[") == []


DEFAULT = "export default function make() {}\nexport function other() {}\n"
GO = {"go.mod": "module x.io/m\n", "a/a.go": "package a\ntype S struct{}\nfunc (s *S) Load() {}\nfunc F() {}\n"}  # fmt: skip
CART = "class Cart:\n    def __init__(self): ...\n    def total(self): ...\n"


@pytest.mark.parametrize(
    ("files", "symbol", "callers"),
    [
        ({"a.ts": DEFAULT, "m.ts": "import build from './a'\nconst g = () => build()"}, "make", ["g"]),
        ({"a.ts": DEFAULT, "m.ts": "import other from './a'\nconst g = () => other()"}, "other", []),
        ({"a.js": "function make() {}\nmodule.exports = make", "m.js": "const go = require('./a')\nconst g = () => go()"}, "make", ["g"]),
        ({"a.ts": "function make() {}\nexport { make as build }", "m.ts": "import { build } from './a'\nconst g = () => build()"}, "make", ["g"]),
        ({"p/a.ts": DEFAULT, "p/index.ts": "export { default as B } from './a'", "m.ts": "import { B } from './p'\nconst g = () => B()"}, "make", ["g"]),
        ({"a.ts": "function make() {}\nexport default wrap(make)", "m.ts": "import make from './a'\nconst g = () => make()"}, "make", ["g"]),
        ({"p/a.py": "def f(): ...", "p/__init__.py": "from .a import f as h", "b.py": "from p import h\ndef g(): h()"}, "f", ["g"]),
        ({"a.py": "def run(): ...\ndef h(run=1): run()\ndef g(): run()"}, "run", ["g"]),
        ({"a.ts": "function run() {}\nconst h = run => run()\nfunction k(run: F) { run() }\nconst g = () => run()"}, "run", ["g"]),
        ({"a.py": "def run(): ...", "b.py": "from a import run\ndef k():\n    def run(): ...\n    run()"}, "a.py:a.run", []),
        ({"a.py": CART, "b.py": "from a import Cart\ndef g(): Cart()"}, "Cart.__init__", ["g"]),
        ({"a.py": CART, "b.py": "from a import Cart\nCART = Cart()\ndef g(): CART.total()"}, "Cart.total", ["g?"]),
        (GO | {"b/b.go": 'package b\nimport "other.io/x/a"\nfunc g() { a.F() }\n'}, "F", []),
        (GO | {"a/b.go": "package a\nfunc (s *S) g() { s.Load() }\nfunc (t T) Load() {}\nfunc (t T) h() { t.Load() }\n"}, "S.Load", ["g"]),
        (GO | {"a/b.go": "package a\nfunc (s *S) g() {\ns. // Why.\nLoad() }\nfunc Load() {}\nfunc h() {\n// So.\nLoad() }\n"}, "S.Load", ["g"]),
        (GO | {"a/b.go": "package a\nfunc Sum() {}\nfunc g() { Sum() }\n"}, "a.Sum", ["g"]),
        ({"src/a.rs": "fn f() {}\nmod tests {\nuse super::f;\nfn g() { f() }\n}\n"}, "f", ["g"]),
        ({"src/lib.rs": "fn f() {}", "src/a.rs": "mod m {}\nmod tests {\nuse super::super::f;\nfn g() { f() }\n}\n"}, "f", ["g"]),
    ],
)  # fmt: skip
def test_callers_under_other_names_and_namesakes_that_are_not(repo, query, files, symbol, callers):
    repo.commit(files)
    assert names(query("callers", symbol)) == callers
    if callers == ["g"] and "__init__" not in symbol:
        assert names(query("callees", "g")) == [symbol.rpartition(".")[2]]


def test_a_c_header_stands_only_for_its_own_source(repo, query):
    files = ["include/net/util.h", "src/net/util.c", "src/db/util.h", "src/db/util.c"]
    repo.commit(dict.fromkeys(files, "int x;\n") | {"main.c": '#include "net/util.h"\n'})
    assert [bool(query("importers", path)) for path in files] == [True, True, False, False]


def test_wildcard_imports_that_go_round_in_circles(repo, query):
    circles = "from a import *\n" * 100 + "from b import *\n"
    repo.commit({"a.py": circles + "def g(): f(), missing()\n", "b.py": "def f(): ...\n"})
    assert names(query("callees", "g")) == ["f"]


def test_linked_repositories_are_searched(repo, query, tmp_path):
    repo.commit(SHOP)
    app = Repo(tmp_path / "app").commit({"main.py": "from shop.view import page\npage(2)\n"})
    assert "app:main.py:2" in [
        hit["location"] for hit in query("callers", "page", "--link", app.path)
    ]


def test_rebuild_parses_each_blob_once(repo, cli, home):
    repo.commit(
        {f"m{n}.py": numbered(2, n) for n in range(60)} | {"a.zig": "", "b.go": "package b"}
    )

    def graph(*arguments):
        return cli("graph", *arguments, "--format", "json").json

    assert graph("status") == {
        "files": {"Python": 60, "Go": 1},
        "cached": {},
        "other_files": 1,
        "parsed_now": 0,
        "absent_files": 0,
    }
    assert "61/61" in cli("graph", "rebuild").err
    repo.write({"m0.py": "changed = 1\n"})
    assert (graph("rebuild")["parsed_now"], graph("rebuild")["parsed_now"]) == (1, 0)

    (home / "graph.db").write_bytes(b"ruined" * 1000)
    assert graph("query", "definition", "changed")[0]["path"] == "m0.py"
    assert "rebuild --fresh" in cli("graph", "rebuild").err
    assert graph("rebuild", "--fresh")["cached"] == {"Python": 60, "Go": 1}
