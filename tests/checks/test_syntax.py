import pytest

from diffproof.checks.data_formats import may_be_a_dialect
from diffproof.checks.syntax import check_syntax
from diffproof.domain.policy import Policy
from tests.support.checks import run_check

CONFLICT = "<" * 7 + " HEAD\nours\n" + "=" * 7 + "\ntheirs\n" + ">" * 7 + " feature\n"


@pytest.mark.parametrize(
    ("path", "before", "after", "rule"),
    [
        ("a.js", "f(1)\n", "if (a) {\n  f(1)\n", "invalid-syntax"),
        ("a.go", "package a\n", "package a\nfunc f() {\n}}\n", "invalid-syntax"),
        ("a.rb", "f\n", "f(1\n", "invalid-syntax"),
        ("a.json", "{}", '{"a": 1,}', "invalid-syntax"),
        ("a.toml", "", "a = \n", "invalid-syntax"),
        ("a.yml", "a: 1\n", "a: [1\nb: 2\n", "invalid-syntax"),
        ("a.js", "if (a) {\n", "if (b) {\n", None),
        ("a.js", "", "function f(a: number): string { return '{' }\n", None),
        ("a.c", "", "#if A\nvoid f() {\n#else\nvoid g() {\n#endif\n}\n", None),
        ("tsconfig.json", "{}", '{"a": 1,}', None),
        ("chart/a.yaml", "a: 1\n", "{{- if .A }}\na: 1\n{{- end }}\n", None),
        ("a.yml", "", "a: !Ref b\n---\nc: ${{ d }}\n", None),
        (
            "a.tsx",
            "",
            "const A = () => (\n<div>\n<p>Terms & Conditions (updated {year})</p>\n<p>1) Q&A :)</p></div>\n)\n",
            None,
        ),
        ("a.ts", "", '<?xml version="1.0"?>\n<TS><source>1) Open</source></TS>\n', None),
        ("a.c", "", '#include "x.h"\nBEGIN_FN(a)\n  foo();\n}\n', None),
        ("a.json", "{}", '{"a": 1, /* why */ "b": 2 // so\n}', None),
        ("a.json", "{}", '{"a": 1}\n{"a": 2}\n', None),
        ("a.json", "{}", '{"a": "{{ env "A" }}", "b": {{ b }}}', None),
        ("a.json", "{}", '{"a": "Hi {{n}}"\n"b": "http://c"}', "invalid-syntax"),
        ("a.yml", "", "version: @project.version@\n", None),
        ("a.toml", "", 'a = {\n  b = "\\e", # why\n  c = 07:30,\n}\n', None),
        ("a.toml", "", "a = {\n  b = 1\n  c = 2\n}\n", "invalid-syntax"),
        ("a.php", "<?php f(); ?>\n", "<?php f(); ?>\n" + CONFLICT, "conflict-marker"),
        ("a.php", "", f"<?php $a = '\n{CONFLICT}';\n", None),
        ("a.go", "", 'package a\nfunc f() { x := new("(") }\n', None),
        ("testdata/a.json", "", "{", None),
        ("a.go", "package a\n", "package a\n" + CONFLICT, "conflict-marker"),
        ("README.md", "Title\n", "Title\n=======\n" + CONFLICT, "conflict-marker"),
        ("yarn.lock", "", CONFLICT.replace("\n", "\r\n"), "conflict-marker"),
        ("README.md", "", f"Title\n=======\n```\n{CONFLICT}```\n", None),
        ("a.rst", "", f"Install\n{'=' * 7}\nOptions\n{'>' * 7} \nLicence\n{'<' * 7}\n", None),
        ("a.rst", "", f"Usage\n~~~~~\n{CONFLICT}", "conflict-marker"),
        ("a.md", "", f"````\n```\n{CONFLICT}````\n", None),
        ("a.md", "", f"```a```\n{CONFLICT}", "conflict-marker"),
        ("a.adoc", "", f"----\n{CONFLICT}----\n", None),
        ("a.txt", CONFLICT, CONFLICT + "More.\n", None),
    ],
)
def test_only_what_the_change_broke_is_raised(repo, path, before, after, rule):
    found = run_check(check_syntax, repo.change({path: before}, {path: after}))
    assert [(f.rule_ids, Policy().blocks(f)) for f in found] == [((rule,), True)] * bool(rule)


@pytest.mark.parametrize(
    ("after", "rule"), [(CONFLICT, "conflict-marker"), (f'SAMPLE = """\n{CONFLICT}"""\n', None)]
)
def test_a_conflict_in_python_is_one_finding_unless_it_is_in_a_string(repo, review, after, rule):
    repo.change({"a.py": ""}, {"a.py": after})
    found = review("--no-model")["findings"]
    assert [(rule in f["rule_ids"], f["blocking"]) for f in found] == [(True, True)] * bool(rule)


@pytest.mark.parametrize(
    ("path", "piece"), [("a.json", '\\"'), ("a.toml", '\\"'), ("a.toml", '\\"""a\n')]
)
def test_an_unclosed_string_is_scanned_once(path, piece):
    assert not may_be_a_dialect(path, piece * 300_000 + "\\", 1)


@pytest.mark.parametrize(("path", "is_loose"), [("a/deno.json", True), ("biomes.json", False)])
def test_only_a_tools_own_file_may_have_a_trailing_comma(path, is_loose):
    assert may_be_a_dialect(path, '{"a": 1,}', 1) == is_loose
