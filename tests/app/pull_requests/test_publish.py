import subprocess

import pytest

from diffproof.app.pull_requests import markers
from diffproof.report.pull import fit_to_limit
from tests.support.forges.hosted import BOT
from tests.support.pulls import flags_the_flaw
from tests.support.recheck import fixed_in
from tests.support.repo import numbered
from tests.support.samples import CART, noise
from tests.support.server import Error, claim, decision

MENDED = CART.replace("in items:", "in list(items):")


def test_the_life_of_a_pull_request(on_each, model):
    scene = on_each.open(after={"notes.py": "x = 1\n"})
    model.script = lambda call: flags_the_flaw(call, suggested_fix="for item in list(items):")
    first = scene.publish()
    [[comment]] = scene.threads
    assert (first["exit"], scene.gate, comment.path, comment.line) == (1, "failure", "cart.py", 3)
    assert "High: The total is wrong" in comment.body and "not run" in comment.body
    assert ("```suggestion" in comment.body) == (scene.hosted.kind != "gitea")
    assert all(
        words in scene.summary
        for words in ("Changes requested", "engineering", "Files: 2 reviewed", "tokens in")
    )

    second = scene.push({"notes.py": "x = 2\n"}).publish()
    assert ([f["id"] for f in second["findings"]], scene.gate) == (
        [first["findings"][0]["id"]],
        "failure",
    )
    assert {path for call in model.specialists for path in call.paths} == {"notes.py"}

    scene.repo.git("switch", "main")
    scene.hosted.push(scene.repo.commit({"other.py": "y = 1\n"}), "main")
    scene.repo.git("rebase", "main", "feature")
    assert (scene.push(force=True).publish()["exit"], model.calls, len(scene.bots)) == (1, [], 2)

    model.says(verifier=fixed_in("cart.py"))
    last = scene.push({"cart.py": MENDED}).publish()
    [[comment]] = scene.threads
    assert (last["exit"], scene.gate, last["withheld"][0]["reason"]) == (0, "success", "fixed")
    assert "Fixed" in comment.body and comment.is_resolved == (scene.hosted.kind != "gitea")
    assert "Fixed since the last review: 1" in scene.summary and "so far" in scene.summary


def test_looking_posts_nothing_and_leaves_nothing(scene, cli, model, home, tmp_path, monkeypatch):
    issue = scene.hosted.open_issue("Totals must count all", "Even the last.")
    scene.open(title="Speed up totals", body=f"Fixes #{issue}, not other/repo#9. <!-- hidden -->")
    commands, start = [], subprocess.Popen.__init__
    monkeypatch.setattr(
        subprocess.Popen,
        "__init__",
        lambda self, words, *a, **k: (commands.append(words), start(self, words, *a, **k))[1],
    )
    refs = scene.repo.git("for-each-ref")
    assert cli("review", scene.url, "--keep-clone", tmp_path / "kept").code == 1
    assert cli("review", scene.url + "/files", "--fresh").code == 1
    assert cli("review", scene.url, "--dry-run").code == 0
    text = model.specialists[0].text
    assert "Speed up totals" in text and "Even the last." in text and "hidden" not in text
    assert (scene.bots, scene.hosted.gate(scene.head), scene.repo.git("for-each-ref")) == (
        [],
        None,
        refs,
    )
    assert list(home.glob("snapshots/*")) == [] and (tmp_path / "kept/.git").is_dir()
    files = [
        f.read_bytes()
        for folder in (home, tmp_path / "kept")
        for f in folder.rglob("*")
        if f.is_file()
    ]
    for secret in (scene.hosted.token(BOT), "Basic "):
        assert secret not in str(commands) and not any(secret.encode() in data for data in files)


def test_a_confidential_issue_is_not_read(stage, gitlab, cli, model):
    issue = gitlab.open_issue("Confidential: a way in")
    cli("review", stage(gitlab).open(body=f"See #{issue}.").url)
    assert model.calls and not any("a way in" in call.text for call in model.calls)


def test_the_gate_is_pending_while_it_works(scene, model):
    seen = set()
    model.script = lambda call: seen.add(scene.gate)
    assert (scene.open().publish()["exit"], seen, scene.gate) == (0, {"pending"}, "success")


@pytest.mark.parametrize(
    ("policy", "exit", "gate"), [('gate = "advisory"', 0, "neutral"), ("flor = 1", 2, "failure")]
)
def test_the_gate_follows_the_exit_code(scene, cli, policy, exit, gate):
    scene.use(scene.hosted.variables(identity="app"))
    scene.open({".diffproof.toml": f"[review]\n{policy}"})
    assert (cli("review", scene.url, "--publish").code, scene.gate) == (exit, gate)


def test_a_merge_base_far_back_is_found(scene, model):
    scene.open()
    scene.repo.git("switch", "main")
    for _ in range(60):
        scene.repo.git("commit", "--allow-empty", "-qm", "More")
    scene.hosted.push(scene.repo.commit({"later.py": "x = 1\n"}), "main")
    assert [entry["path"] for entry in scene.publish()["coverage"]] == ["cart.py"]


def test_anchors(on_each, model):
    """Across two hunks, on removed lines, on an unchanged line, and far from any hunk."""
    old = "def f():\n" + "".join(f"    v{n} = {n}\n" for n in range(40))
    new = (
        old.replace("v2 = 2", "v2 = 0").replace("v12 = 12", "v12 = 0").replace("    v20 = 20\n", "")
    )
    quotes = ["v2 = 0\n...\nv12 = 0", "v20 = 20", "v22 = 22", "v35 = 35"]
    model.says(
        correctness=[
            claim("m.py", q, title=f"Fault {w}", body=w)
            for q, w in zip(quotes, "ABCD", strict=True)
        ]
    )
    scene = on_each.open({"m.py": old}, {"m.py": new})
    scene.publish()
    assert sorted((t[0].side, t[0].line) for t in scene.threads) == [
        ("new", 7),
        ("new", 23),
        ("old", 22),
    ]
    assert "**High: Fault D**" in scene.summary and "**High: Fault A**" not in scene.summary


def test_a_refused_anchor_puts_the_finding_in_the_summary(scene, monkeypatch):
    monkeypatch.setattr(
        "diffproof.review.findings.anchor._shown", lambda file, side, lines: range(90, 91)
    )
    assert (scene.open().publish()["exit"], scene.threads) == (1, [])
    assert "**High: The total is wrong**" in scene.summary


def test_a_persons_unsent_review_on_the_same_account_is_left_alone(on_each):
    scene = on_each.open()
    scene.hosted.leave_pending_review(scene.number, BOT, "cart.py", 3, "An hour of my notes.")
    assert (scene.publish()["exit"], scene.gate, scene.threads) == (1, "failure", [])
    assert scene.hosted.unsent_reviews(scene.number, BOT) == 1
    assert "**High: The total is wrong**" in scene.summary


def test_a_failed_post_can_be_repeated_without_duplicates(scene, cli, model):
    scene.open()
    model.script = lambda call: flags_the_flaw(call, severity="medium")
    scene.hosted.fail("POST .*/reviews", after=True)
    scene.hosted.fail("PATCH .*/comments/.*", times=4)
    failed = scene.publish()
    assert (failed["exit"], failed["verdict"], scene.gate) == (3, "comment", "failure")
    assert f"sessions publish {failed['id']}" in failed["err"]
    for _ in range(2):
        assert cli("sessions", "publish", failed["id"]).code == 0
        assert (len(scene.threads), len(scene.bots), scene.gate) == (1, 2, "success")
    assert "moved on" in (
        scene.push({"a.py": "x = 1\n"}) and cli("sessions", "publish", failed["id"]).err
    )


def test_a_failed_review_is_resumed_and_does_not_count(scene, cli, model, home):
    scene.open()
    model.says(correctness=Error(400))
    failed = scene.publish()
    assert (failed["exit"], scene.gate, list(home.glob("snapshots/*/clone"))) == (3, "failure", [])
    model.script = flags_the_flaw
    assert cli("sessions", "resume", failed["id"]).code == 1
    assert (scene.publish()["exit"], len(model.specialists)) == (1, 2)


def test_only_the_bots_own_state_is_trusted(scene, model):
    scene.open()
    model.script = lambda call: None
    scene.publish()
    [summary] = scene.bots
    clean, model.script = scene.summary, flags_the_flaw
    scene.say(clean, user="alice")
    scene.hosted.edit(scene.number, summary.id, "alice", clean + " ")
    assert (scene.publish()["exit"], len(model.specialists)) == (1, 2)


def test_text_stays_text(on_each, model):
    hostile = "@alice <img src=x> ![a](http://x/y)\n/merge\n<!-- diffproof:summary x -->"
    fix = "for item in list(items):  # ```"
    model.script = lambda c: (
        decision("fail") | {"reasoning": hostile}
        if c.role == "qa-verdict"
        else flags_the_flaw(
            c, title="a | `b|c` " + hostile, body=hostile, suggested_fix=fix, severity="medium"
        )
    )
    scene = on_each.open()
    scene.publish()
    for body in (markers.strip_marker(comment.body) for comment in scene.bots):
        assert not any(bad in body for bad in ("@alice", "<img", "![", "\n/merge", "<!--"))
    assert "a \\| `b\\|c`" in scene.summary and "````" in scene.threads[0][0].body


def test_a_huge_review_is_trimmed_and_still_gates(scene, model):
    files = {f"m{n}.py": numbered(2, 10 * n) for n in range(36)}
    model.script = lambda call: (
        {
            "findings": [
                claim(p, files[p], title=noise(60, p), body=noise(3900, p))
                for p in call.paths
                if p in files
            ]
        }
        if call.role == "correctness"
        else None
    )
    scene.open(after=files).publish()
    assert len(scene.summary.encode()) <= 65_536 and scene.summary.count(
        "<details>"
    ) == scene.summary.count("</details>")
    assert (scene.publish()["exit"], len(scene.threads)) == (1, 36)


def test_whole_blocks_are_dropped():
    text = fit_to_limit(["# A", "```\n" + "é" * 300 + "\n```", "The end."], 200)
    assert (
        text.startswith("# A\n\nThe end.\n\n*Some of this did not fit")
        and len(text.encode()) <= 200
    )


def test_five_comments_stay_five(scene, model):
    files = {f"m{n}.py": f"value = {n}\n" for n in range(7)}
    words = dict(zip(files, "ant bee cat dog eel fox gnu".split(), strict=True))
    model.script = lambda call: (
        {
            "findings": [
                claim(
                    p,
                    files[p],
                    title=words[p],
                    body=words[p],
                    severity="medium",
                    confidence=int(p[1]) / 10,
                )
                for p in call.paths
                if p in files
            ]
        }
        if call.role in ("correctness", "generalist")
        else None
    )
    scene.open(after=dict(list(files.items())[:6])).publish()
    result = scene.push(files).publish()
    assert (len(scene.threads), [f["reason"] for f in result["withheld"]]) == (5, ["over-cap"] * 2)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["https://example.com/a/b/pull/1"], "not a configured forge"),
        (["--publish"], "need the address"),
        (["https://github.com/a/b"], "not the address of a pull request"),
    ],
)
def test_wrong_calls(cart, cli, waits, arguments, words):
    result = cli("review", *arguments)
    assert result.code == 2 and words in result.err
