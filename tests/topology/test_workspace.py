import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diffproof.domain.errors import DiffproofError
from diffproof.domain.session import WorkspaceFile
from diffproof.topology.schema import Server
from diffproof.topology.validate import validate
from diffproof.topology.workspace import load_workspace
from tests.support.samples import CART, GITHUB_TOKEN, cart_claim
from tests.support.server import asks, claim
from tests.support.workspace import document, specialist, topology, worker, write

LITERAL = {"id": "s", "command": ["server", "--token=words"]}
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


def composed(name, part):
    return document("Skill", name, implementation={"type": "composed", "composes": [part]})


@pytest.mark.parametrize(
    "save", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")]
)
def test_one_small_file_adds_a_specialist(cart, model, review, tmp_path, save):
    model.says(money=[cart_claim(), claim("cart.py", "invented()")])
    result = review("--workspace", write(tmp_path / "w", money=save(specialist("money"))))
    assert "Look at the money." in model.calls_to("money")[0].text
    assert [finding["standing"] for finding in result["findings"]] == ["verified"]
    assert [finding["reason"] for finding in result["withheld"]] == ["ungrounded"]


def test_a_repositorys_workspace_is_read_from_the_base(repo, model, review):
    repo.change(
        {".diffproof/money.yaml": specialist("money")},
        {".diffproof/money.yaml": None, ".diffproof/a.yaml": topology("code-review"), "a.py": CART},
    )
    result = review()
    assert {"money", "security"} <= {call.role for call in model.calls}
    assert ".diffproof/" in " ".join(result["notes"])


def test_a_skill_can_be_overridden(cart, model, review, tmp_path):
    review("--workspace", write(tmp_path / "w", a=specialist("correctness")))
    [call] = model.calls_to("correctness")
    assert "Look at the correctness." in call.text


def test_an_archetype_can_drop_built_in_specialists(cart, model, review, tmp_path):
    idle = document("Archetype", "code-analyst", role="worker", defaults={"skills": ["rules"]})
    review("--workspace", write(tmp_path / "w", a=idle))
    assert sorted(call.role for call in model.specialists) == ["security"]


def test_an_added_specialist_joins_any_tier_and_displaces_nobody(cart, model, review, tmp_path):
    folder = write(tmp_path / "w", a=specialist("money"))
    for option in (["--topology", "quick"], ["--tier", "trivial"]):
        runs = review("--workspace", folder, *option)["runs"]
        assert sorted(run["role"] for run in runs) == ["generalist", "money"]


def test_a_repository_cannot_quietly_switch_reviewers_off(repo, model, review, tmp_path):
    idle = document("Archetype", "idle", role="worker", defaults={"skills": ["money"]})
    files = {".diffproof/a.yaml": idle, ".diffproof/b.yaml": topology("code-review")}
    repo.change(files | {".diffproof/rules/other.yaml": "rules: []"}, {"a.py": CART})
    result = review("--workspace", write(tmp_path / "w", a=specialist("money")))
    assert len(model.calls_to("money")) == 1
    assert result["notes"][0] == ".diffproof/b.yaml replaces the built-in 'code-review'."


def test_the_promises_hold_in_a_topology_that_names_nothing(cart, model, review, tmp_path):
    cart.write({"key.py": f'TOKEN = "{GITHUB_TOKEN}"\n'})
    model.says(generalist=[cart_claim(), claim("cart.py", "invented()")])
    result = review("--workspace", write(tmp_path / "w", a=topology("bare")), "--topology", "bare")
    assert (result["verdict"], len(result["findings"])) == ("request-changes", 2)
    assert [call.role for call in model.calls] == ["generalist", "verifier"]
    assert not any(GITHUB_TOKEN in call.text for call in model.calls)


def test_a_swarmkit_workspace_runs_as_it_is(cart, model, review, cli, tmp_path):
    def skill(name, **properties):
        how = {"type": "llm_prompt", "prompt": f"Do the {name}."}
        outputs = {"type": "object", "properties": properties}
        return document("Skill", name, "swarmkit/v1", outputs=outputs, implementation=how)

    folder = write(
        tmp_path / "w",
        a=skill("scan", verdict={"enum": ["pass", "fail"]}, issues={"type": "array"}),
        d=skill("audit", summary={"type": "string"}, issues={"type": "array"}),
        b=skill("risk", verdict={"enum": ["safe-to-deploy", "block"]}),
        c=topology(
            "theirs",
            worker("reader", "scan", "audit", model={"provider": "ollama"}),
            worker("judge", "risk"),
            version="swarmkit/v1",
        ),
    )
    assert "'model' is ignored" in cli("swarm", "validate", folder).out
    model.says(scan=[cart_claim()])
    assert review("--workspace", folder, "--topology", "theirs")["verdict"] == "request-changes"
    roles = [call.role for call in model.calls]
    assert (set(roles[:2]), roles[2:]) == ({"scan", "audit"}, ["verifier"])
    model.says(scan=[cart_claim(severity="medium")])
    review("--workspace", folder, "--topology", "theirs", "--fresh")
    assert len(model.calls_to("risk")) == 1


@pytest.mark.parametrize("words", [["--no-token", "serve"], ["--ask-password", "--quiet"]])
def test_a_switch_is_no_credential(words):
    assert Server(id="s", command=["server", *words])


def test_no_scope_no_tool(cart, model, review, tmp_path):
    folder = write(tmp_path / "w", a=topology("ours", worker("reader", "correctness")))
    model.script = lambda call: None if call.results else asks(("read_file", {"path": "cart.py"}))
    [run] = review("--workspace", folder, "--topology", "ours")["runs"]
    assert "repo:read" in run["tools"][0]["refused"]
    assert "def total" not in model.calls[-1].results[0]


def test_a_specialist_that_lacks_its_scope_is_refused(cart, model, review, tmp_path):
    folder = write(tmp_path / "w", a=specialist("money", needs=["ledger:read"]))
    result = review("--workspace", folder)
    assert (result["verdict"], model.calls_to("money")) == ("incomplete", [])
    assert any("ledger:read" in (run["error"] or "") for run in result["runs"])


@pytest.mark.parametrize(
    ("text", "at", "message"),
    [
        (topology("t", worker("a", "corectness")), "- corectness", "'correctness'"),
        (topology("t", worker("a", archetype="code-analist")), "archetype:", "'code-analyst'"),
        (topology("t", worker("a", depends_on=["a"])), "depends_on", "wait for each other"),
        (topology("t", worker("a", depends_on=["b"])), "depends_on", "no sibling"),
        (topology("t", worker("a", scopes=["approvals:resolve"])), "approvals:", "only a person"),
        (topology("t", worker("a", "verify"), worker("z", "judge")), "id: z", "must depend"),
        (specialist("security"), "id:", "'security-scan' has the role"),
        (specialist("a", tiers=["auto"]), "- auto", "name those"),
        (document("Workspace", "w", mcp_servers=[LITERAL]), "id: s", "credential"),
        (composed("a", "a"), "- a", "cycle"),
        (specialist("a", pahts=["x"]), "pahts", "did you mean 'paths'"),
        (specialist("a", tiers=["ful"]), "- ful", "'tiers' is not valid"),
        (specialist("a", prompt=GITHUB_TOKEN), "ghp_", "credential"),
        ("a: 1\nb: c: d\n", "b:", "not allowed"),
    ],
)
def test_a_mistake_has_its_file_and_line(repo, cli, tmp_path, text, at, message):
    result = cli("swarm", "validate", write(tmp_path / "w", mine=text))
    line = text[: text.index(at)].count("\n") + 1
    assert result.code == 2
    assert f"mine.yaml:{line}:" in result.err
    assert message in result.err


@pytest.mark.parametrize(
    "text",
    [
        BOMB,
        "a: " + "[" * 50_000,
        "a: &a [*a]",
        "- 1",
        "a: !!bool b",
        "a: !!timestamp b",
        "# a\n" * 10**6,
    ],
    ids=len,
)
def test_hostile_yaml_is_refused(repo, cli, tmp_path, text):
    result = cli("swarm", "validate", write(tmp_path / "w", mine=text))
    assert (result.code, "mine.yaml" in result.err) == (2, True)


@settings(max_examples=150)
@given(st.data())
def test_any_edit_loads_or_is_explained(data):
    text = data.draw(st.sampled_from([specialist("a"), topology("t", worker("a", "correctness"))]))
    start = data.draw(st.integers(0, len(text)))
    end = start + data.draw(st.integers(0, 12))
    edited = text[:start] + data.draw(st.text("a1:-[]{}&*!? \n\t~", max_size=4)) + text[end:]
    try:
        outcome = validate(
            load_workspace([WorkspaceFile(source="f", text=edited, origin="operator")])
        )
    except DiffproofError as error:
        outcome = [str(error)]
    assert all(line.startswith(("f:", "a:", "root:", "1:")) for line in outcome)


def test_init_writes_a_workspace_that_runs_and_overwrites_nothing(repo, model, cli, review):
    assert (cli("swarm", "init").code, cli("swarm", "init").code) == (0, 2)
    assert cli("swarm", "validate", "--format", "json").json["warnings"] == []
    repo.change({}, {"db/migrations/1.sql": "SELECT 1;\n"})
    assert review("--topology", "our-review")["verdict"] == "approve"
    assert len(model.calls_to("migrations")) == 1


@pytest.mark.parametrize("form", ["text", "mermaid", "json"])
def test_show(repo, cli, form):
    drawn = cli("swarm", "show", "--format", form).out
    assert all(name in drawn for name in ("engineering-leader", "qa-judge", "deploy-reviewer"))


@pytest.mark.parametrize("kind", ["topology", "archetype", "skill", "workspace"])
def test_the_schemas_are_published(cli, kind):
    assert cli("schema", kind).json["properties"]["kind"]["const"] == kind.title()
