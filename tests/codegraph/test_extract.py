import ast
import gc
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diffproof.codegraph.extract import parse_facts
from diffproof.codegraph.facts import Facts
from diffproof.codegraph.languages import LANGUAGES
from diffproof.codegraph.syntax import still_parses

# In each, line 3 is inside the named symbol.
SAMPLES = {
    "a.py": ("class A:\n  def f(self):\n    g()\n", "A.f"),
    "a.js": ("class A {\n  f() {\n    g()\n  }\n}\n", "A.f"),
    "a.ts": ("namespace A {\n  const f = (x: number) => {\n    g()\n  }\n}\n", "A.f"),
    "a.tsx": ("const f = memo(() => {\n  return (\n    <b>{g()}</b>\n  )\n})\n", "f"),
    "a.go": ("package a\nfunc (a *A) f() {\n\tg()\n}\n", "A.f"),
    "A.java": ("class A {\n  void f() {\n    g();\n  }\n}\n", "A.f"),
    "a.rs": ("impl A {\n  fn f(&self) {\n    g();\n  }\n}\n", "A.f"),
    "a.c": ("static char *\nf(int x) {\n  g();\n}\n", "f"),
    "a.cpp": ("class A {\n  int &f() {\n    g();\n  }\n};\n", "A.f"),
    "A.cs": ("class A {\n  void F() {\n    g();\n  }\n}\n", "A.F"),
    "a.rb": ("module A\n  def f\n    g()\n  end\nend\n", "A.f"),
    "a.php": ("<?php class A {\n  function f() {\n    g();\n  }\n}\n", "A.f"),
    "a.kt": ("class A {\n  fun f() {\n    g()\n  }\n}\n", "A.f"),
}


def test_every_language_has_a_sample():
    assert len(SAMPLES) == len(LANGUAGES)


@pytest.mark.parametrize("path", SAMPLES)
def test_the_enclosing_symbol(path):
    source, symbol = SAMPLES[path]
    assert parse_facts(path, source.encode()).symbol_at(3) == symbol


@pytest.mark.parametrize("path", SAMPLES)
def test_an_edit_that_breaks_the_syntax_is_noticed(path):
    source = SAMPLES[path][0].encode()
    assert still_parses(path, source, source.replace(b"g()", b"h(1)"))
    assert not still_parses(path, source, source.replace(b"g()", b"h((1"))


def test_python_indentation_and_newer_syntax():
    assert not still_parses("a.py", b"if x:\n    f()\n", b"if x:\nf()\n")
    assert still_parses("a.py", b"type A = int\nx = 1\n", b"type A = int\nx = 2\n")


def test_python_parses_although_a_collection_would_let_another_thread_parse():
    def interrupt(phase, info):
        if threading.get_ident() == here:
            other.submit(ast.parse, "x").result(timeout=5)

    source = b"f(x)\n" * 2000
    with ThreadPoolExecutor(1) as other:
        other.submit(int).result()
        here = threading.get_ident()
        gc.callbacks.append(interrupt)
        try:
            assert still_parses("a.py", b"", source)
        finally:
            gc.callbacks.remove(interrupt)
    assert gc.isenabled()


def test_an_unknown_language_has_no_outline_and_is_not_said_to_parse():
    assert parse_facts("a.zig", b"fn f() void {}").symbol_at(1) is None
    assert not still_parses("a.zig", b"a", b"b")


@pytest.mark.parametrize("path", SAMPLES)
def test_calls_are_found_and_facts_survive_the_cache(path):
    facts = parse_facts(path, SAMPLES[path][0].encode())
    assert ("g", "", 3) in facts.calls
    assert Facts.load(facts.dump()) == facts


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        ("a.py", "import a.b, c as d", "a.b::a.b c::d"),
        ("a.py", "from ..a import (b as c,  # why\n    d)\nfrom . import *", "..a:b:c ..a:d:d .:*:*"),
        ("a.ts", "import A, { b as c, type D } from './m'", "./m:b:c ./m:D:D ./m:default:A"),
        ("a.ts", "import * as m from 'm'; import 'side'; export * from './n'", "m::m side:: ./n:*:*"),
        ("a.js", "const { a, b: c } = require('./m'), n = require('n')", "./m:a:a ./m:b:c n::n"),
        ("a.go", 'package a\nimport (\n"x/y/v2"\nz "w"\n. "d"\n)', "x/y/v2::y w::z d:*:*"),
        ("A.java", "import a.B; import static a.C.m; import d.*;", "a:B:B a.C:m:m d:*:*"),
        ("a.kt", "import a.b.C as D\n", "a.b:C:D"),
        ("a.rs", "mod m; use crate::a::{self, b as c, d::*};", "self:m:m crate:a:a crate.a:b:c crate.a.d:*:*"),
        ("a.c", '#include "a/b.h"\n#include <c.h>\n', "a/b.h:*:* c.h:*:*"),
        ("A.cs", "using A.B; using C = D.E;", "A.B:*:* D:E:C"),
        ("a.rb", "require 'a'\nrequire_relative 'b'", "a:*:* ./b:*:*"),
        ("a.php", "<?php use A\\{B, C as D}; use function E\\f;", "A:B:B A:C:D E:f:f"),
    ],
)  # fmt: skip
def test_imports(path, source, expected):
    assert [
        ":".join(each[:3]) for each in parse_facts(path, source.encode()).imports
    ] == expected.split()


@given(st.sampled_from(list(SAMPLES)), st.data())
def test_damaged_source_still_gives_facts_within_the_file(path, data):
    source = SAMPLES[path][0].encode()
    cut = data.draw(st.integers(0, len(source)))
    damaged = source[:cut] + data.draw(st.binary(max_size=6)) + source[cut + 2 :]
    for each in parse_facts(path, damaged).definitions:
        assert 1 <= each.start <= each.end <= damaged.count(b"\n") + 1
