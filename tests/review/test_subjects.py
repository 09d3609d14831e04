import pytest

from diffproof.domain.change import Change
from diffproof.review.prepare.excerpts import build_excerpt
from diffproof.review.prepare.subjects import find_subjects

SUM = "def total(items):\n    return sum(items)\n"
CHECKED = "def test_total():\n    assert total([]) == 0\n    assert total([1]) == 1\n"
RISKY = {
    "a.py": "def show(request):\n    return 1\n",
    "b.py": "def wait(name):\n    subprocess.call(name)\n",
    "c.py": "def find(n):\n    return conn.execute(f'x {n}')\n",
    "d.js": "app.get('/a', (a, b) => b.end(a.x));\n",
    "e.ts": "function show(el: E, s: string) { el.innerHTML = s; }\n",
    "f.go": "package f\n\nfunc At(a, b string) string { return filepath.Join(a, b) }\n",
    "G.java": "class G { boolean ok(P p) { return p.isAdmin(); } }\n",
    "h.rb": "def list(name)\n  `ls #{name}`\nend\n",
    "i.php": "<?php\necho $_GET['name'];\n",
    "j.c": "void put(char *a, char *b) { strcpy(a, b); }\n",
    "k.rs": "fn same(a: &str) -> bool { a == API_KEY }\n",
    "L.cs": "class L { object Of(string s) => f.Deserialize(s); }\n",
    "p.py": "def of(n):\n    return run('SELECT a FROM b WHERE c = ' + n)\n",
    "q.py": "def note(pk):\n    return Note.objects.get(pk=pk)\n",
    "r.go": 'package r\n\nfunc Of(n string) string { return "delete from a where b = " + n }\n',
    "s.tsx": "export const Link = ({ to }) => <a href={to} />;\n",
    "t.php": "<?php\nfunction page($p) { include $p; }\n",
    "u.rb": "def bio(p)\n  raw(p.bio)\nend\n",
    "auth/m.py": SUM,
    "n.ex": "def total(items), do: Enum.sum(items)\n",
    "o.yaml": "debug: true\n",
    "Dockerfile": "FROM scratch\n",
}
HARMLESS = {
    "sum.py": SUM,
    "sum.go": "package sum\n\nfunc Twice(n int) int { return n * 2 }\n",
    "sum.ts": "export const mean = (a: number, b: number) => (a + b) / 2;\n",
    "NOTES.md": "Never log a password.\n",
}
GUARDS = {
    "a.py": ("def take(n):\n@@    return n\n", "    if n > 9:\n        raise Big\n"),
    "b.py": ("@@def take(n):\n    return n\n", "@gated\n"),
    "c.js": ("function take(n) {\n@@  drop(n);\n}\n", "  if (!n.mine) return;\n"),
    "d.go": ("package d\n\nfunc Ok(a T) bool { return a.x@@ }\n", " && a.y"),
}


@pytest.fixture
def subjects(repo, change_of):
    """Make a change, and return a function that gives the subjects of a unit of its files."""

    def subjects(before, after):
        files = change_of(repo.change(before, after))
        change = Change(tuple(files.values()))
        return lambda *paths: find_subjects([build_excerpt(files[p]) for p in paths], change)

    return subjects


def test_security_is_left_out_only_where_nothing_suggests_it(subjects):
    of = subjects({}, RISKY | HARMLESS)
    assert {path for path in RISKY | HARMLESS if "security" in of(path)} == set(RISKY)


def test_a_removed_guard_counts_whatever_its_names(subjects):
    before = {path: code.replace("@@", guard) for path, (code, guard) in GUARDS.items()}
    of = subjects(before, {path: code.replace("@@", "") for path, (code, _) in GUARDS.items()})
    assert {path for path in GUARDS if "security" in of(path)} == set(GUARDS)


def test_tests_call_for_their_specialist_only_when_they_are_weakened(subjects):
    after = {
        "test_less.py": CHECKED.replace("    assert total([1]) == 1\n", ""),
        "test_skipped.py": f"@pytest.mark.skip\n{CHECKED}",
        "test_more.py": f"{CHECKED}    assert total(open(path)) == 2\n",
    }
    of = subjects(dict.fromkeys(after, CHECKED), after | {"sum.py": SUM})
    assert [of("sum.py", path) for path in after] == [{"weakened-tests"}, {"weakened-tests"}, set()]


def test_auto_chooses_for_each_unit(repo, review, tmp_path):
    repo.change({}, {f"m{n:02}.py": SUM for n in range(12)} | {"z.py": RISKY["b.py"]})

    def roles(*flags):
        return [unit["roles"] for unit in review("--dry-run", "--model", "a:b", *flags)["units"]]

    assert roles() == [["correctness"], ["correctness", "security"]]
    (tmp_path / "policy.toml").write_text('review.focus = ["Security"]')
    assert roles("--policy", tmp_path / "policy.toml") == [["correctness", "security"]] * 2


@pytest.mark.parametrize(
    ("manifest", "text", "is_web"),
    [
        ("requirements/base.txt", "Django==5.2\r\n", True),
        ("shop/package.json", '{"dependencies": {"express": "^5"}}', True),
        ("Gemfile", 'gem "rails", "~> 8.0"\n', True),
        ("composer.json", '{"require": {"laravel/framework": "^12"}}', True),
        ("go.mod", "module a\n\nrequire github.com/gin-gonic/gin v1.10.0\n", True),
        ("pom.xml", "<artifactId>spring-boot-starter-web</artifactId>", True),
        ("Shop/Shop.csproj", '<Project Sdk="Microsoft.NET.Sdk.Web" />', True),
        ("package.json", '{"description": "The next way to express sums"}', False),
        ("examples/shop/requirements.txt", "flask\n", False),
    ],
)
def test_in_a_web_application_security_reads_all_code(repo, review, manifest, text, is_web):
    repo.change({manifest: text}, {"sum.py": SUM})
    [unit] = review("--dry-run", "--model", "a:b")["units"]
    assert ("security" in unit["roles"]) == is_web
