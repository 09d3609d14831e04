import pytest

from diffproof.checks.data_formats import find_parser
from diffproof.checks.dependencies import describe_lock_change
from diffproof.domain.change import Content, FileChange, Status, Version
from tests.support.server import Error, decision

NPM = """{
  "packages": {
    "node_modules/left": {
      "version": "1.0.0",
      "resolved": "https://packages.test/left.tgz"
    }
  }
}
"""
CARGO = '[[package]]\nname = "left"\nversion = "1.0.0"\n'
PNPM = "packages:\n  left@1.0.0:\n    os: [a, a]\n  right@2.0.0:\n    os: [a]\n"
YARN = '# yarn lockfile v1\n\n"left@^1", left@~1:\n  version "1.0.0"\n  dependencies:\n    "@a/b" "^1 || ^2"\n'
COMPOSER = '{"packages": [{\n"name": "left",\n"version": "1.0.0"\n}]}'
GO_SUM = "left v1.0.0 h1:abc=\nleft v1.0.0/go.mod h1:def=\n"
OPS = "deploy-risk-review"


@pytest.mark.parametrize(
    ("path", "valid", "wrong", "line"),
    [
        ("package-lock.json", NPM, NPM.replace('0",', '0"'), 5),
        ("composer.lock", COMPOSER, COMPOSER[:-1], 4),
        ("Cargo.lock", CARGO, CARGO + 'version = "2"\n', 4),
        ("pnpm-lock.yaml", PNPM, PNPM.replace("a, a]", "a, a"), 4),
        ("pnpm-lock.yaml", PNPM, PNPM.replace("right@2", "left@1"), 4),
        ("yarn.lock", YARN, YARN.replace('0.0"', "0.0"), 4),
        ("yarn.lock", YARN, YARN + "=" * 7, 7),
        ("yarn.lock", "__metadata:\n  version: 8\n", "__metadata:\n  a: b: c\n", 2),
        ("bun.lock", '{"a": [",]",],\n}', '{"a": [",]",]\n"b"}', 2),
        ("go.sum", GO_SUM, GO_SUM + "right v1\n", 3),
        ("a.jsonl", '{"a": 1}\n\n[\n2]\n', '{"a": 1}\n{"a": \n{"a": 3}\n', 2),
        ("a.xml", '<?xml version="1.0" encoding="UTF-16"?>\n<a>é</a>', "<a>\n<b></a>", 2),
        ("a.csv", 'a,b\n5" nail,"x\ny"\n', 'a,b\n1,"x\n2,y\n', 2),
    ],
    ids=lambda value: str(value)[:14],
)
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_each_format(path, valid, wrong, line, saved):
    parse = find_parser(f"web/{path}")
    assert parse(Version(saved(valid).encode())) is None
    flaw = parse(Version(saved(wrong).encode()))
    assert (flaw.line, flaw.certain) == (line, True)


def test_breaking_a_file_that_no_model_reads_blocks(repo, review):
    rows = '{"home": "https://a.test"},\n' * 90_000
    before = {f"{folder}/package-lock.json": NPM for folder in ("quote", "cut", "emptied", "fine")}
    after = {
        "quote/package-lock.json": NPM.replace('"https', "https"),
        "cut/package-lock.json": NPM.removesuffix("}\n"),
        "emptied/package-lock.json": "",
        "big.json": f"[{rows}https://a.test]",
        "rows.jsonl": '{"a": "{{ b }}"\n',
    }
    fine = {"fine/package-lock.json": NPM.replace("1.0", "1.1"), "new.csv": 'a;"b,"c;d"\n'}
    before["parts.csv"], fine["parts.csv"] = '"a";"b"\n', '"a";"b"\n5" nail;1\n'
    repo.change(before | {"big.json": f"[{rows}1]"}, after | fine)
    result = review("--no-model")
    assert {f["path"] for f in result["findings"] if f["blocking"]} == after.keys()
    assert {entry["status"] for entry in result["coverage"]} == {"skipped"}


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("package-lock.json", NPM),
        ("Cargo.lock", CARGO),
        ("pnpm-lock.yaml", PNPM),
        ("yarn.lock", YARN),
        ("composer.lock", COMPOSER),
        ("go.sum", GO_SUM),
        ("Gemfile.lock", "GEM\n  specs:\n    left (1.0.0)\n      right (>= 1.0.0)\n"),
        ("Pipfile.lock", '{\n"left": {\n"hashes": [\n"a"\n],\n"version": "==1.0.0"\n}}'),
    ],
    ids=lambda value: value[:14],
)
def test_a_lock_files_change_is_described(path, text):
    versions = Version(text.encode()), Version(text.replace("1.0.0", "3.0.0").encode())
    detail = describe_lock_change(FileChange(path, path, Status.MODIFIED, Content.TEXT, *versions))
    assert detail.replace("v1", "1").replace("v3", "3") == (
        "lock file modified; changes left from 1.0.0 to 3.0.0"
    )


@pytest.mark.parametrize(
    ("after", "fact"),
    [
        ({"package-lock.json": NPM.replace("packages.test", "b.test")}, "downloads from b.test"),
        ({"package-lock.json": NPM.replace("1.0", "2.0"), "README.md": "Hi\n"}, "to 2.0.0"),
        ({"migrations/1.sql": None, "migrations/3.sql": "SELECT 1;\n"}, "from migrations/1.sql"),
    ],
)
def test_dependencies_or_migrations_alone_reach_operations(repo, model, review, after, fact):
    repo.change({"package-lock.json": NPM, "migrations/1.sql": "SELECT 1;\n"}, after)
    model.says(**{OPS: decision("block")})
    result = review()
    [asked] = [call for call in model.calls if call not in model.specialists]
    assert (asked.role, fact in asked.text) == (OPS, True)
    assert (result["verdict"], [team["id"] for team in result["teams"]]) == ("needs-human", ["ops"])


def test_a_lock_file_is_not_approved_if_operations_cannot_answer(repo, model, review):
    repo.change({"Cargo.lock": CARGO}, {"Cargo.lock": CARGO.replace("1.0", "2.0")})
    model.says(**{OPS: Error(500)})
    assert review()["verdict"] == "incomplete"
