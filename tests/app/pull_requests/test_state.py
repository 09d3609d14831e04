"""What the bot keeps in its comments, when those are lost, edited or too small."""

from diffproof.app.pull_requests import markers
from tests.support.pulls import flags_the_flaw
from tests.support.samples import CART, FLAWED_CART, noise

ALWAYS = {".diffproof.toml": '[review]\napprovals = "always"'}


def test_a_finding_outlives_the_summary_and_a_run_of_the_checks_alone(scene, model):
    scene.open().publish()
    scene.hosted.edit(scene.number, scene.bots[0].id, "alice", scene.summary + " ")
    model.script = lambda call: None
    assert (scene.publish()["exit"], len(scene.threads)) == (1, 1)
    assert not scene.threads[0][0].is_resolved
    scene.push({"cart.py": CART.replace("in items:", "in items[0 : len(items) - 1]:")})
    assert (scene.publish("--no-model")["exit"], scene.gate) == (1, "failure")


def test_editing_the_bots_replies_gains_nothing(scene, model):
    model.script = lambda call: None
    scene.open(ALWAYS).publish()
    scene.say("@diffproof approve")
    scene.say("@diffproof reject on second thoughts")
    scene.publish()
    for reply in (scene.bots[2], scene.bots[1]):
        scene.hosted.edit(scene.number, reply.id, "alice", reply.body + " ")
        assert scene.publish()["exit"] == 1
    scene.push({"more.py": "x = 1\n"}).publish()
    scene.hosted.edit(scene.number, scene.bots[-1].id, "alice", "Gone.")
    assert scene.publish()["exit"] == 4


def test_a_dismissal_goes_by_its_id_and_survives_a_refused_reply(scene):
    [finding] = scene.open().publish()["findings"]
    scene.say("@diffproof dismiss 0123456789 that one is meant", thread=0)
    assert scene.publish()["exit"] == 1
    scene.say(f"@diffproof dismiss `{finding['id']}`: it is meant", thread=0)
    scene.hosted.fail("POST .*/replies", status=404)
    assert (scene.publish()["exit"], len(scene.replies)) == (0, 2)


def test_a_comment_shows_that_its_finding_has_become_graver(scene, model):
    model.script = lambda call: flags_the_flaw(call, severity="medium")
    scene.open().publish()
    model.script = lambda call: flags_the_flaw(call, severity="critical", title="Money is lost")
    scene.push({"cart.py": FLAWED_CART + "x = 1\n"}).publish()
    [[comment]] = scene.threads
    assert "Critical: Money is lost" in comment.body


def test_a_refused_summary_leaves_no_gate_pending(scene, cli):
    scene.open().hosted.fail("POST .*/issues/.*/comments", times=4)
    assert (cli("review", scene.url, "--publish").code, scene.gate) == (2, "failure")


def test_neither_a_failed_gate_nor_its_size_wipes_the_record(scene, model):
    def script(call):
        if call.role == "summary":
            scene.hosted.fail("POST .*/statuses/.*", times=4)
        return flags_the_flaw(call)

    model.script = script
    scene.open().publish()
    assert "Changes requested" in scene.summary

    summary = markers.read(scene.summary, markers.SummaryMarker)
    [one] = summary.memory.findings
    many = [
        one.copy_with(finding=one.finding.copy_with(id=str(n), body=noise(2000, n)))
        for n in range(99)
    ]
    large = summary.copy_with(memory=summary.memory.copy_with(findings=tuple(many)))
    small = markers.fit_summary_marker(large, 9000)
    assert small.memory.findings and len(markers.add_marker(small, "")) <= 9000
