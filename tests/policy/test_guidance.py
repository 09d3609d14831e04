import pytest

from diffproof.policy.draft import Draft
from diffproof.policy.guidance import read_guidance
from tests.support.repo import numbered

PATHS = ["api/a.py", "api/b.ts", "web/c.tsx", "d.py"]
API = ["api/a.py", "api/b.ts"]


@pytest.mark.parametrize(
    ("name", "text", "covered"),
    [
        ("AGENTS.md", "Rule", PATHS),
        ("api/CLAUDE.md", "Rule", API),
        ("api/review.md", "Rule", API),
        ("ap/AGENTS.md", "Rule", []),
        ("api/.cursor/BUGBOT.md", "Rule", API),
        (".github/copilot-instructions.md", "Rule", PATHS),
        (".codesteward/rules/all.md", "Rule", PATHS),
        (".codesteward/rules/api/auth.md", "Rule", API),
        (".codesteward/rules/api/x.md", "# T\r\n**Scope:** `web/**`\r\nRule", ["web/c.tsx"]),
        (".codesteward/rules/x.md", "glob: **/*.py\nRule\npath: web/**", ["api/a.py", "d.py"]),
        (".codesteward/rules/x.md", "---\nPATH : api/**  \n---\nRule", API),
        (".cursor/rules/x.mdc", "---\nglobs: *.ts, *.tsx\n---\nRule", ["api/b.ts", "web/c.tsx"]),
        (".cursor/rules/x.mdc", '---\nglobs: ["*.{ts,tsx}"]\n---\nRule', ["api/b.ts", "web/c.tsx"]),
        (".cursor/rules/x.mdc", "---\nglobs:\n  - d.py\nalwaysApply: false\n---\nRule", ["d.py"]),
        (".cursor/rules/x.mdc", "---\nglobs: d.py\nalwaysApply: true\n---\nRule", PATHS),
        (".cursor/rules/x.mdc", "---\nglobs:\nalwaysApply: false\n---\nRule", []),
        ("api/.cursor/rules/x.mdc", "---\nglobs: *.py\n---\nRule", ["api/a.py"]),
        (".github/instructions/x.instructions.md", '---\napplyTo: "api/**,d.py"\n---\nRule', [*API, "d.py"]),
        (".github/instructions/x.instructions.md", '---\napplyTo: "d.py" # one\n---\nRule', ["d.py"]),
        (".github/instructions/x.instructions.md", "---\napplyTo: >-\n  d.py\n---\nRule", ["d.py"]),
        (".cursor/rules/x.mdc", '---\nglobs: [\n  "d.py",\n]\n---\nRule', ["d.py"]),
        (".codesteward/rules/x.md", "Scope: all API handlers\n", PATHS),
        (".codesteward/rules/x.md", "```yaml\npath: ~/.npm\n```\n", PATHS),
        (".codesteward/rules/x.md", "Paths:\n\n* `d.py`\n\nRule", ["d.py"]),
        ("docs/guide.md", "Rule", []),
    ],
)  # fmt: skip
def test_what_each_guidance_file_covers(name, text, covered):
    draft = Draft()
    read_guidance(name, text, draft)
    assert [path for path in PATHS if any(rule.covers(path) for rule in draft.rules)] == covered


def test_a_rule_reaches_just_the_units_it_covers_whole(repo, model, review):
    rule = "".join(f"Clause {n} of the API rule.\n" for n in range(2000)).strip()
    files = {f"{folder}/f{n}.py": numbered(2) for folder in ("api", "web") for n in range(12)}
    repo.change({"api/AGENTS.md": rule}, files)

    review()

    for call in model.specialists:
        assert (rule in call.text) == call.paths[0].startswith("api/")
    assert [call.paths[0] for call in model.calls_to("rules")] == ["api/f0.py"]


def test_a_linked_copy_is_sent_once_and_links_lead_nowhere_else(cart, model, review, tmp_path):
    (tmp_path / "outside.md").write_text("From the host")
    cart.write({"AGENTS.md": "The one rule", ".env": "FROM_THE_ENV_FILE=1"})
    (cart.path / "CLAUDE.md").symlink_to("AGENTS.md")
    (cart.path / "REVIEW.md").symlink_to(tmp_path / "outside.md")
    (cart.path / "STEWARD.md").symlink_to(".env")
    cart.commit().write({"new.py": "x = 1\n"})

    review()

    text = model.specialists[0].text
    assert text.count("The one rule") == 1
    assert "From the host" not in text
    assert "FROM_THE_ENV_FILE" not in text
