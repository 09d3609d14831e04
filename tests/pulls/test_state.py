"""What the bot keeps in its comments, when those are lost, edited or too small."""

from diffproof.service.pulls import markers
from tests.support.pulls import flags_the_flaw
from tests.support.samples import CART, FLAWED_CART, noise

ALWAYS = {".diffproof.toml": '[review]\napprovals = "always"'}


def tamper_with(scene, kind):
    comment = next(c for c in scene.bots if c.body.startswith(f"<!-- diffproof:{kind}"))
    scene.hosted.edit(scene.number, comment.id, "alice", comment.body + " ")
    return comment


def test_a_finding_outlives_the_summary(scene, model):
    scene.open().publish()
    tamper_with(scene, "summary")
    model.script = lambda call: None
    assert (scene.publish()["exit"], len(scene.threads)) == (1, 1)
    assert not scene.threads[0][0].is_resolved


def test_the_checks_alone_do_not_close_a_rewritten_finding(scene):
    scene.open().publish()
    scene.push({"cart.py": CART.replace("in items:", "in items[0 : len(items) - 1]:")})
    assert (scene.publish("--no-model")["exit"], scene.gate) == (1, "failure")


def test_editing_the_reply_does_not_lift_a_rejection(scene, model):
    model.script = lambda call: None
    scene.open().publish()
    scene.say("@diffproof reject wrong approach")
    scene.publish()
    tamper_with(scene, "answer")
    assert scene.publish()["exit"] == 1


def test_an_approval_whose_reply_is_lost_gains_nothing(scene, model):
    model.script = lambda call: None
    scene.open(ALWAYS).publish()
    scene.say("@diffproof approve")
    scene.say("@diffproof reject on second thoughts")
    scene.publish()
    scene.hosted.edit(scene.number, scene.bots[1].id, "alice", "Gone.")
    assert scene.publish()["exit"] == 1
    scene.push({"more.py": "x = 1\n"}).publish()
    scene.hosted.edit(scene.number, scene.bots[-1].id, "alice", "Gone.")
    assert scene.publish()["exit"] == 4


def test_a_dismissal_by_id_closes_no_other_finding(scene):
    [finding] = scene.open().publish()["findings"]
    scene.say("@diffproof dismiss 0123456789 that one is meant", thread=0)
    assert scene.publish()["exit"] == 1
    scene.say(f"@diffproof dismiss `{finding['id']}`: it is meant")
    assert scene.publish()["exit"] == 0


def test_a_comment_shows_that_its_finding_has_become_graver(scene, model):
    model.script = lambda call: flags_the_flaw(call, severity="medium")
    scene.open().publish()
    model.script = lambda call: flags_the_flaw(call, severity="critical", title="Money is lost")
    scene.push({"cart.py": FLAWED_CART + "x = 1\n"}).publish()
    [[comment]] = scene.threads
    assert "Critical: Money is lost" in comment.body


def test_a_refused_reply_does_not_hold_up_every_review(scene):
    scene.open().publish()
    scene.say("@diffproof dismiss it is meant", thread=0)
    scene.hosted.fail("POST .*/replies", status=404)
    assert (scene.publish()["exit"], len(scene.replies)) == (0, 1)


def test_a_refused_summary_leaves_no_gate_pending(scene, cli):
    scene.open().hosted.fail("POST .*/issues/.*/comments", times=4)
    assert (cli("review", scene.url, "--publish").code, scene.gate) == (2, "failure")


def test_a_failed_gate_does_not_wipe_the_summary(scene, model):
    def script(call):
        if call.role == "summary":
            scene.hosted.fail("POST .*/statuses/.*", times=4)
        return flags_the_flaw(call)

    model.script = script
    scene.open().publish()
    assert "Changes requested" in scene.summary


def test_a_record_that_does_not_fit_keeps_what_gates(scene):
    scene.open().publish()
    summary = markers.read(scene.summary, markers.Summary)
    [one] = summary.memory.findings
    many = [one.but(finding=one.finding.but(id=str(n), body=noise(2000, n))) for n in range(99)]
    large = summary.but(memory=summary.memory.but(findings=tuple(many)))
    small = markers.within(large, 9000)
    assert small.memory.findings and len(markers.marked(small, "")) <= 9000
