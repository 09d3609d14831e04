import base64
import json

import pytest

from tests.support.samples import AWS_KEY, GITHUB_TOKEN, KEY_LINES, PRIVATE_KEY, noise
from tests.support.server import claim


def places(review):
    return {(f["path"], f["start_line"], f["severity"]) for f in review["findings"]}


def test_only_added_secrets_are_reported(repo, review):
    old = f'OLD = "{AWS_KEY}"\n'
    repo.change(
        {"a.py": old}, {"a.py": f'x = 1\n{old.lower()[:3]}{old[3:]}NEW = "{GITHUB_TOKEN}"\n'}
    )
    result = review("--no-model")
    assert places(result) == {("a.py", 3, "critical")}
    assert (result["findings"][0]["quote"], result["exit"]) == ('NEW = "[secret]"', 1)


def test_placeholders_are_ignored_and_keys_in_tests_do_not_block(repo, review):
    files = {
        "a.py": f'KEY = "AKIA{"IOSFODNN7EXAMPLE"}"\nTOKEN = "ghp_{"x" * 36}"\n',
        "tests/test_a.py": f'password = "{noise(20)}"\nTOKEN = "{GITHUB_TOKEN}"\n',
    }
    repo.change({}, files)
    result = review("--no-model")
    assert (places(result), result["exit"]) == ({("tests/test_a.py", 2, "medium")}, 0)


KEY = base64.b64encode(noise(32, seed=1).encode()).decode()
BASIC = base64.b64encode(b"deploy:Qz7vK2mX9p").decode()
# Each file's name, its text with a place for the value, the value, and the severity of adding it.
CONFIGURATION = [
    ("compose.yaml", "services:\n  db:\n    environment:\n      POSTGRES_PASSWORD: {}\n", "Jk8mN2pQ7rT4", "medium"),
    ("application.properties", "spring.datasource.password={}\n", "Tr0ub4dor&3x", "medium"),
    ("appsettings.json", '{{"Db": "Server=db;Password={};"}}\n', "Xk9#mQ2vLp7!", "medium"),
    ("settings.xml", "<server><password>{}</password></server>\n", "Vb7!kQ2mZx9p", "medium"),
    ("db.py", 'DB_PASS = "{}"\n', "Xk9mQ2vLp7!z", "medium"),
    ("crypto.py", 'ENCRYPTION_KEY = "{}"\n', KEY, "medium"),
    ("deploy.sh", 'curl -H "Authorization: Basic {}" "$URL"\n', BASIC, "medium"),
    ("hooks.js", 'verify("{}");\n', "whsec_" + noise(32, seed=2), "critical"),
    ("shop.js", 'connect("{}");\n', "shpat_" + noise(32, alphabet="0123456789abcdef"), "critical"),
]  # fmt: skip


def test_credentials_in_configuration_are_reported_and_masked_everywhere(repo, model, cli, home):
    repo.change({}, {path: text.format(value) for path, text, value, _ in CONFIGURATION})

    result = cli("review", "--all", "--format", "json")
    page = cli("review", "--all", "--format", "html")

    found = {each["path"]: each["severity"] for each in json.loads(result.out)["findings"]}
    assert found == {path: severity for path, _, _, severity in CONFIGURATION}
    prompts = "\n".join(call.text for call in model.calls)
    assert "POSTGRES_PASSWORD: [secret]" in prompts
    assert "[secret]" in page.out
    stored = b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())
    seen = "\n".join([result.out, page.out, prompts, stored.decode("latin-1")])
    assert [value for _, _, value, _ in CONFIGURATION if value[:8] in seen] == []


def test_a_vendors_test_key_and_a_password_of_plain_words_do_not_block(repo, review):
    key = "shippo_test_" + noise(40, alphabet="0123456789abcdef")
    repo.change({}, {"ship.js": f'ship("{key}");\n', ".env": "DB_PASS=swordfish\n"})
    result = review("--no-model")
    assert (places(result), result["exit"]) == ({("ship.js", 1, "medium")}, 0)


def test_data_files_are_scanned(repo, review):
    repo.change({}, {"rows.csv": "a,b\n" * 700_000 + f"token,{GITHUB_TOKEN}\n"})
    assert places(review("--no-model")) == {("rows.csv", 700_001, "critical")}


@pytest.mark.parametrize("form", ["text", "json", "markdown", "sarif"])
def test_no_secret_reaches_a_model_a_report_or_the_store(repo, model, cli, home, form):
    settings = "\n".join(f"SETTING_{n}=on" for n in range(20))
    repo.commit({"app.py": f'OLD = "{AWS_KEY}"\n', ".env.local": f"{settings}\nWORD=swordfish\n"})
    repo.branch().commit(
        {
            ".env": f"WORD=opensesame\nTOKEN={GITHUB_TOKEN} # or hunter\n",
            ".env.local": None,
            "renamed.txt": f"{settings}\nWORD=swordfish\nMORE=1\n",
            ".kube/config": "client-data: opensesame\n",
            "secrets.json": f'{{"pw": "swordfish", "t": "{GITHUB_TOKEN}"}}',
            "table.js": f'x = {{\n"{GITHUB_TOKEN}": () => 1 }}',
            "deploy/id_rsa": PRIVATE_KEY,
            "app.py": f'KEY = """{PRIVATE_KEY}"""\nTOKEN = "{GITHUB_TOKEN}"\nlimit = 1\n',
        },
        f"Use {GITHUB_TOKEN}",
    )
    echo = claim("app.py", "limit = 1", body=f"It leaks {GITHUB_TOKEN}.", suggested_fix="limit = 2")
    model.says(security=[echo, claim(".env", "WORD=opensesam" + "x")])

    result = cli("review", "--all", "--format", form)

    stored = b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())
    seen = [result.out, result.err, stored.decode("latin-1"), *(call.text for call in model.calls)]
    assert result.code == 1
    for secret in (GITHUB_TOKEN, AWS_KEY, *KEY_LINES, "opensesame", "swordfish", "hunter"):
        assert not any(secret in text for text in seen), secret
