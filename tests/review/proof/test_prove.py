"""A scripted prover's tests, run for real."""

import shutil
import subprocess
from types import SimpleNamespace

import pytest

from diffproof.domain.policy import Policy
from diffproof.review.proof.soundness import find_code_flaw, find_path_flaw
from diffproof.testing.proof_runners import ProofRunners
from diffproof.testing.runners import RUNNERS
from tests.support import workspace
from tests.support.samples import CART, CART_PROOF, cart_claim, new_test, patch
from tests.support.server import Error, asks, claim, findings, verdicts


@pytest.fixture
def proving(model, sandbox, review):
    def proving(*tests, found=None, **turns):
        model.says(correctness=[found or cart_claim()])
        model.says_in_turn(prover=tests, **turns)
        result = review()
        [finding] = [
            f for f in result["findings"] + result["withheld"] if "correctness" in f["sources"]
        ]
        said = " ".join(e["detail"] for e in finding["evidence"] if e["kind"] in ("test", "fix"))
        proofs = [e["proof"] for e in finding["evidence"] if e["proof"]]
        return finding | {"said": said, "proof": proofs[0] if proofs else None, "review": result}

    return proving


def test_a_reader_can_rerun_the_proof(tested_cart, proving, model, cli):
    finding = proving(new_test())
    proof = finding["proof"]
    assert (finding["standing"], proof["passes_on"], finding["confidence"]) == (
        "reproduced",
        "base",
        0.99,
    )
    assert "assert 1 == 3" in proof["output"] and "1 passed" in proof["passing_output"]
    [verifier] = model.calls_to("verifier")
    assert "A total counts every item." in verifier.text and "assert 1 == 3" in verifier.text
    for form in ("text", "markdown"):
        assert (
            "def test_every_item_counts"
            in cli("sessions", "show", finding["review"]["id"], "--format", form).out
        )
    tested_cart.write({proof["test_path"]: proof["test_code"]})
    assert (
        b"assert 1 == 3" in subprocess.run(proof["command"], shell=True, capture_output=True).stdout
    )


def test_a_second_review_calls_no_model_and_says_the_same(tested_cart, proving, review):
    first = proving(
        new_test("import absent"), new_test(), fixer=[patch(new="    for item in []:"), patch()]
    )["review"]
    second = review()
    assert (second["usage"]["requests"], second["findings"]) == (0, first["findings"])


@pytest.mark.parametrize(
    ("test", "why"),
    [
        (new_test("from cart import absent\ndef test_it(): assert absent()"), "did not import"),
        (new_test("import cart\ndef test_it():\n    import absent"), "did not import"),
        (new_test("def test_it(:"), "did not import"),
        (new_test("import cart\ndef test_it(db): assert cart.total([])"), "set up"),
        (new_test("import cart\ndef test_it(): assert totl([])"), "NameError"),
        (
            new_test("def test_it():\n    e = ImportError('gone'); e.add_note('a note'); raise e"),
            "(ImportError: gone)",
        ),
        (new_test("import cart"), "no test was run"),
        (
            new_test("import cart\ndef test_it(): assert cart.total([]) == 1"),
            "does not pass before",
        ),
        (new_test("import cart\ndef test_it(): cart.total(None, 2)"), "does not pass before"),
        (new_test("def test_it(): assert '[:-1]' not in open('cart.py').read()"), "source text"),
        (
            new_test(
                "import glob\ndef test_it(): assert '-1' not in open(glob.glob('c*')[0]).read()"
            ),
            "ran none of the code",
        ),
        (
            new_test(
                "import cart, os\ndef test_it(): assert '\"cart' not in open('/diffproof/in/options.json').read()"
            ),
            "the same way twice",
        ),
        (new_test(path="tests/test_cart.py"), "exists already"),
    ],
)
def test_what_is_no_proof(tested_cart, proving, model, test, why):
    finding = proving(test)
    assert (finding["standing"], finding["proof"], finding["review"]["gaps"]) == (
        "verified",
        None,
        [],
    )
    assert why in finding["said"]
    assert (len(model.calls_to("prover")), model.calls_to("fixer")) == (3, [])


@pytest.mark.parametrize(
    ("path", "why"),
    [
        ("../test_it.py", "plain path"),
        ("tests/test_$(id).py", "plain path"),
        ("tests/conftest.py", "name the file"),
        ("node_modules/test_it.py", "cannot be put there"),
    ],
)
def test_where_a_proof_may_not_be_saved(path, why):
    runners = ProofRunners(SimpleNamespace(entries={}), Policy())
    assert why in find_path_flaw(path, (), runners)


@pytest.mark.parametrize(
    "code",
    [
        "import cart, inspect\ndef test_it(): assert '-1' not in inspect.getsource(cart)",
        "import cart\ndef test_it(): assert '-1' not in open(cart.__file__).read()",
        "from subprocess import call\ndef test_it(): assert call(['grep', ':-1', 'cart.py'])",
    ],
)
def test_a_proof_may_not_read_the_source(code):
    assert "source text" in find_code_flaw(code, ["cart.py"], RUNNERS["python"].conventions)


def test_the_prover_sees_the_output_and_may_succeed_at_the_third_attempt(
    tested_cart, proving, model
):
    assert (
        proving(new_test("import absent"), new_test("import missing"), new_test())["standing"]
        == "reproduced"
    )
    assert "ModuleNotFoundError: No module named 'missing'" in model.calls_to("prover")[2].text


@pytest.mark.parametrize(
    ("ruling", "standing", "reason"),
    [
        ({"action": "drop", "is_intended": True}, "quoted", "refuted"),
        ({"test_is_unsound": True}, "verified", None),
    ],
)
def test_the_verifier_reads_the_contract_beside_the_description(
    tested_cart, proving, model, ruling, standing, reason
):
    tested_cart.branch().commit(message="The last item is now free")
    finding = proving(new_test(), verifier=[verdicts(ruling)])
    assert (finding["standing"], finding["reason"], finding["proof"]) == (standing, reason, None)
    assert all(
        words in model.calls_to("verifier")[0].text for words in ("is now free", "every item")
    )


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (CART_PROOF.replace("== 3", ">= 1"), "refuted"),
        ("import cart\ndef test_it(): assert cart", None),
        ("import cart\ndef test_it(): cart.total([])", None),
    ],
)
def test_only_a_sound_test_that_passes_refutes_a_claim(tested_cart, proving, model, code, reason):
    finding = proving(new_test(code), new_test(""))
    assert (finding["reason"], len(model.calls_to("prover"))) == (reason, 1 if reason else 2)


@pytest.mark.parametrize(
    "fixer",
    [patch("    return n * 3", "    return n * 2"), patch("    return n * 3", "    return n")],
)
def test_new_code_is_reproduced_only_by_its_fix(repo, proving, fixer):
    repo.change({"cart.py": CART}, {"cart.py": CART + "\n\ndef double(n):\n    return n * 3\n"})
    test = new_test("import cart\ndef test_it(): assert cart.double(2) == 4")
    finding = proving(test, found=cart_claim("return n * 3"), fixer=[fixer])
    expected = ("reproduced", "fix") if "* 2" in fixer["patch"] else ("verified", None)
    assert (finding["standing"], finding["proof"]["passes_on"]) == expected


def test_a_failure_that_other_dependencies_might_cause_is_no_proof(tested_cart, proving, model):
    tested_cart.write({"requirements.txt": "pytest>=99\n"})
    finding = proving(new_test())
    assert finding["standing"] == "verified" and "asks for pytest >=99" in finding["said"]
    assert model.calls_to("prover") == []


def test_one_crash_on_both_sides_is_no_proof_whatever_its_address(repo, proving):
    code = "def get():\n    return {}[object()]\n"
    repo.change({"m.py": code}, {"m.py": code.replace("object()", "type('C', (), {})()")})
    test = new_test("import m\ndef test_it(): assert m.get() is None")
    finding = proving(test, new_test(""), found=claim("m.py", "return {}["))
    assert (finding["standing"], finding["proof"]) == ("verified", None)


def test_a_test_may_run_the_code_in_a_subprocess(repo, proving):
    repo.change({"m.py": "print(1)\n"}, {"m.py": "print(2)\n"})
    test = new_test(
        "import subprocess as s\ndef test_it():\n    said = s.getoutput('python3 -m m')\n    assert said == '1'"
    )
    assert proving(test, found=claim("m.py", "print(2)"))["standing"] == "reproduced"


def test_a_test_may_stand_in_a_folder_with_any_usual_name(tested_cart, proving):
    finding = proving(new_test(path="my app/(shop)/[id]/test_it.py"))
    assert finding["standing"] == "reproduced"


@pytest.mark.parametrize(
    ("policy", "tried", "why"),
    [
        ("", 10, "allows 10 proofs"),
        ("# The change is large.", 14, ""),
        ('max_proofs = 2\nfloor = "critical"\nmax_comments = 1', 2, "allows 2 proofs"),
        ('prove_on = "high"', 2, "only findings of high and above"),
        ('verification = "sample"', 2, "does not send it to the verifier"),
        ('verification = "off"', 0, "does not send it to the verifier"),
    ],
)
def test_which_findings_are_proved(repo, model, sandbox, review, policy, tried, why):
    """Fourteen files make two units. The two most severe claims come last."""
    files = {f"m{n:02}.py": f"x{n} = {n}\n" for n in range(14)}
    large = {"m00.py": files["m00.py"] + "\n" * 500} if "large" in policy else {}
    repo.change({".diffproof.toml": f"[review]\n{policy}"}, files | large)
    claims = [
        claim(path, text, title=path, body=f"word{n}", severity="high" if n > 11 else "medium")
        for n, (path, text) in enumerate(files.items())
    ]
    model.script = lambda call: (
        findings(*(each for each in claims if each["path"] in call.paths))
        if call.role == "correctness"
        else None
    )
    result = review()
    asked = [title for call in model.calls_to("prover") for title in call.candidates]
    assert len(asked) == tried and len(model.calls_to("prover")) <= 2
    assert {"m12.py", "m13.py"} <= set(asked) or not tried
    every = result["findings"] + result["withheld"]
    assert len(every) == 14
    assert all(("no way" if f["title"] in asked else why) in f["why_unproved"] for f in every)


@pytest.mark.parametrize(
    ("standing", "verdict"), [("verified", "request-changes"), ("reproduced", "incomplete")]
)
def test_a_provers_outage_never_turns_a_review_green(repo, proving, standing, verdict):
    policy = f'[review]\nblock_standing = "{standing}"'
    repo.change(
        {"cart.py": CART, ".diffproof.toml": policy},
        {"cart.py": CART.replace("items:", "items[:-1]:")},
    )
    finding = proving(Error(400))
    assert finding["review"]["verdict"] == verdict and "the prover failed" in finding["said"]


def test_a_minor_fault_in_a_document_costs_no_call_to_the_prover(repo, proving, model):
    repo.change({"cart.py": CART}, {"cart.py": f"{CART}\n", "README.md": "Call `totl`.\n"})
    finding = proving(new_test(), found=claim("README.md", "Call `totl`.", severity="low"))
    assert finding["why_unproved"] == "it is a minor fault in a document"
    assert finding["is_listed"] and model.calls_to("prover") == []


def test_no_model_is_asked_for_a_test_that_cannot_be_run(repo, proving, model):
    repo.change({"a.cs": "class A {}\n"}, {"a.cs": "class B {}\n"})
    assert "no test runner" in proving(new_test(), found=claim("a.cs", "class B {}"))["said"]
    assert model.calls_to("prover") == []


LANGUAGES = {
    "node": (
        {
            "package.json": '{"type": "module"}',
            "add.js": "export function add(a, b) {\n  return a + b;\n}\n",
        },
        new_test(
            'import test from "node:test";\nimport assert from "node:assert";\nimport { add } from "../add.js";\ntest("adds", () => assert.equal(add(1, 2), 3));',
            "test/add.test.js",
        ),
        new_test('import { absent } from "../add.js";', "test/add.test.js"),
    ),
    "go": (
        {
            "go.mod": "module example.com/m\n",
            "add.go": "package m\n\nfunc Add(a, b int) int {\n\treturn a + b\n}\n",
        },
        new_test(
            'package m\nimport "testing"\nfunc TestAdds(t *testing.T) { if Add(1, 2) != 3 { t.Fatal("no") } }',
            "add_test.go",
        ),
        new_test(
            'package m\nimport "testing"\nfunc TestAdds(t *testing.T) { Absent() }', "add_test.go"
        ),
    ),
}


@pytest.mark.parametrize("program", LANGUAGES)
def test_node_and_go(repo, proving, model, program):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    files, good, broken = LANGUAGES[program]
    path = next(name for name in files if name.startswith("add"))
    repo.change(files, {path: files[path].replace("a + b", "a - b")})
    line = "    return a - b" + ";" * (program == "node")
    finding = proving(
        broken,
        good,
        found=claim(path, "return a - b"),
        fixer=[patch(line, line.replace("a - b", "b + a"), path)],
    )
    assert (finding["standing"], finding["fix"]["status"]) == ("reproduced", "tested")
    assert "did not import, build or set up" in model.calls_to("prover")[1].text
    assert ("+\treturn b + a\n" if program == "go" else "+  return b + a;\n") in finding["fix"][
        "patch"
    ]


@pytest.mark.parametrize(
    ("scopes", "engine", "offered"),
    [
        (["tests:execute"], "bubblewrap", True),
        (["repo:read"], "bubblewrap", False),
        (["tests:execute"], "off", False),
    ],
)
def test_run_command_needs_the_scope_and_a_sandbox(
    tested_cart, model, review, tmp_path, monkeypatch, scopes, engine, offered
):
    monkeypatch.setenv("DIFFPROOF_SANDBOX", engine)
    topology = workspace.topology("ours", workspace.worker("w", "money", scopes=scopes))
    folder = workspace.write(tmp_path / "w", skill=workspace.specialist("money"), topology=topology)
    command = {"command": "grep -F [:-1] cart.py; rm cart.py; exit 3"}
    model.script = lambda c: (
        asks(("run_command", command)) if "run_command" in c.tools and not c.results else None
    )
    review("--workspace", folder, "--topology", "ours")
    results = model.calls_to("money")[-1].results
    assert results == ["Exit code 3.\n> for item in items[:-1]:"] * offered
    assert (tested_cart.path / "cart.py").exists()
