import pytest

from diffproof.checks.dependencies import describe_dependency_changes


def test_the_facts_of_a_change(repo, review, cli):
    repo.change(
        {
            "app.py": "import os\nos.getenv('OLD')\ndef api(): ...\ndef _own(): ...\ndef moved(): ...\n",
            "other.py": "def api(): ...\n",
            "lib.go": "package a\nfunc Open() {}\nfunc shut() {}\n",
            "package.json": '{"version": "1", "dependencies": {"left": "1"}}',
        },
        {
            "app.py": "import os\nos.environ['QUEUE_URL']\nos.environ.get('OLD')\n",
            "other.py": "def api(): return 1\n",
            "new.py": "def moved(): ...\n",
            "tests/test_a.py": "import os\nos.getenv('ONLY_IN_TESTS')\n",
            "web.ts": "process.env.API_HOST\n",
            "lib.go": "package a\n",
            "package.json": '{"version": "2", "dependencies": {"left": "2"}}',
            "db/migrations/002.sql": "ALTER TABLE a DROP COLUMN b;\n",
            ".github/workflows/ci.yml": "on: push\n",
            "Dockerfile": "FROM scratch\n",
        },
    )
    assert {tuple(fact.values()) for fact in review("--no-model")["deployment"]} == {
        ("ci", ".github/workflows/ci.yml", "added"),
        ("dependency", "package.json", "changes left from 1 to 2"),
        ("environment", "app.py", "QUEUE_URL"),
        ("environment", "web.ts", "API_HOST"),
        ("infrastructure", "Dockerfile", "added"),
        ("migration", "db/migrations/002.sql", "added; it holds drop column"),
        ("removed-symbol", "app.py", "api"),
        ("removed-symbol", "lib.go", "Open"),
    }
    assert "New environment variables: API_HOST, QUEUE_URL" in cli("review", "--no-model").out


@pytest.mark.parametrize(
    ("path", "text", "added"),
    [
        ("requirements-dev.txt", "# Tools\n-r base.txt\nRich[all]>=1  # pretty\n", "rich >=1"),
        ("pyproject.toml", '[project]\nname = "a"\ndependencies = ["rich>=1"]', "rich >=1"),
        ("pyproject.toml", '[dependency-groups]\ndev = ["rich"]', "rich"),
        ("Cargo.toml", '[dependencies]\nserde = { version = "1", features = ["a"] }', "serde 1"),
        ("composer.json", '{"require-dev": {"a/b": "^1"}}', "a/b ^1"),
        ("go.mod", "module a.io/b\ngo 1.22\nrequire (\n\tc.io/d v1.0.0\n)", "c.io/d v1.0.0"),
        ("Gemfile", "gem 'rails', '~> 7'", "rails ~> 7"),
        ("build.gradle", 'implementation("a.b:c:1.0")', "a.b:c 1.0"),
        ("pom.xml", "<artifactId>c</artifactId>\n<version>1</version>", "c 1"),
        ("App.csproj", '<PackageReference Include="A.B" Version="1" />', "A.B 1"),
    ],
)
def test_manifests(path, text, added):
    assert list(describe_dependency_changes(path, "", text)) == [f"adds {added}"]


@pytest.mark.parametrize(
    ("path", "text", "change"),
    [
        ("package.json", '{"devDependencies": {"a": "1"}, "peerDependencies": {"a": "2"}}', "1 to 2"),
        ("requirements.txt", "a==1; os_name=='nt'\na==3; os_name!='nt'", "==1 to ==2"),
        ("Cargo.toml", '[dependencies]\na = { git = "u", rev = "1" }', "git=u rev=1 to git=u rev=2"),
    ],
)  # fmt: skip
def test_a_change_to_any_mention_or_to_the_source(path, text, change):
    after = text.replace("1", "2")
    assert list(describe_dependency_changes(path, text, after)) == [f"changes a from {change}"]
