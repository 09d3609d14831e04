import pytest

from diffproof.graph.languages import LANGUAGES
from diffproof.graph.outline import outline_of
from diffproof.graph.syntax import still_parses

# In each, line 3 is inside the named symbol.
SAMPLES = {
    "a.py": ("class A:\n  def f(self):\n    g()\n", "A.f"),
    "a.js": ("class A {\n  f() {\n    g()\n  }\n}\n", "A.f"),
    "a.ts": ("namespace A {\n  const f = (x: number) => {\n    g()\n  }\n}\n", "A.f"),
    "a.tsx": ("const f = memo(() => {\n  return (\n    <b>{g()}</b>\n  )\n})\n", "f"),
    "a.go": ("package a\nfunc (a *A) f() {\n\tg()\n}\n", "f"),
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
    assert outline_of(path, source.encode()).symbol_at(3).replace("&", "") == symbol


@pytest.mark.parametrize("path", SAMPLES)
def test_an_edit_that_breaks_the_syntax_is_noticed(path):
    source = SAMPLES[path][0].encode()
    assert still_parses(path, source, source.replace(b"g()", b"h(1)"))
    assert not still_parses(path, source, source.replace(b"g()", b"h((1"))


def test_python_indentation_and_newer_syntax():
    assert not still_parses("a.py", b"if x:\n    f()\n", b"if x:\nf()\n")
    assert still_parses("a.py", b"type A = int\nx = 1\n", b"type A = int\nx = 2\n")


def test_an_unknown_language_has_no_outline_and_is_not_said_to_parse():
    assert outline_of("a.zig", b"fn f() void {}").symbol_at(1) is None
    assert not still_parses("a.zig", b"a", b"b")
