"""A pull request on a test forge, and the ways in which tests act on it."""

import copy
import json
import shutil

from tests.support.forges.hosted import BOT
from tests.support.samples import CART, FLAWED_CART, FLAWED_LINE, cart_claim
from tests.support.server import findings


def flags_the_flaw(call, **fields):
    """A script that raises the cart's flaw wherever a specialist is shown it."""
    if call.role in ("correctness", "generalist") and f"+     {FLAWED_LINE}" in call.text:
        return findings(cart_claim(**fields))
    return None


class Scene:
    def __init__(self, hosted, repo, cli, model, home, monkeypatch):
        self.hosted, self.repo, self.cli, self.model, self.home = hosted, repo, cli, model, home
        self.monkeypatch = monkeypatch
        self.use(hosted.variables())
        model.script = flags_the_flaw

    def use(self, variables):
        for name, value in variables.items():
            self.monkeypatch.setenv(name, value)

    def open(self, before=None, after=None, **pull):
        self.repo.commit({"cart.py": CART} | (before or {}))
        self.hosted.push(self.repo, "main")
        self.repo.branch().commit({"cart.py": FLAWED_CART} | (after or {}))
        self.head = self.hosted.push(self.repo, "feature", fork=pull.get("fork", False))
        self.number = self.hosted.open_pull(**pull)
        self.url = self.hosted.pull_url(self.number)
        return self

    def push(self, files=None, force=False):
        if files:
            self.repo.commit(files)
        self.head = self.hosted.push(self.repo, "feature", force=force)
        return self

    def publish(self, *flags, forget=True):
        """As a runner would: with no state but what the forge holds."""
        if forget:
            shutil.rmtree(self.home, ignore_errors=True)
        self.model.calls.clear()
        result = self.cli("review", self.url, "--publish", "--format", "json", *flags)
        assert result.out, result.err
        return result.json | {"exit": result.code, "err": result.err}

    def say(self, body, user="maria", thread=None):
        if thread is None:
            return self.hosted.comment(self.number, user, body)
        return self.hosted.reply(self.number, self.threads[thread][0].id, user, body)

    def event(self, name, payload, tmp_path):
        """As GitHub Actions would start a job."""
        (file := tmp_path / "event.json").write_text(
            json.dumps(payload | {"repository": {"full_name": self.hosted.name}})
        )
        self.use(
            {
                "CI": "true",
                "GITHUB_EVENT_NAME": name,
                "GITHUB_EVENT_PATH": str(file),
                "GITHUB_REPOSITORY": self.hosted.name,
            }
        )

    @property
    def threads(self):
        return self.hosted.threads(self.number)

    @property
    def bots(self):
        return [
            c for c in self.hosted.comments(self.number) if c.author in (BOT, "github-actions[bot]")
        ]

    @property
    def summary(self):
        [comment] = [c for c in self.bots if c.body.startswith("<!-- diffproof:summary")]
        return comment.body

    @property
    def replies(self):
        return [
            c.body.partition("-->")[2].strip()
            for c in self.bots
            if c.body.startswith("<!-- diffproof:answer")
        ]

    @property
    def gate(self):
        return self.hosted.gate(self.head).state


def open_two(scene, before=None, second_branch="feature"):
    """Two scenes on one commit: into `main`, which gains the flaw, and `release`, which has it."""
    scene.open(before)
    scene.repo.git("branch", "release")
    scene.hosted.push(scene.repo, "release")
    scene.push({"notes.py": "x = 1\n"})
    if second_branch != "feature":
        scene.repo.git("branch", second_branch)
        scene.hosted.push(scene.repo, second_branch)
    second = copy.copy(scene)
    second.number = scene.hosted.open_pull(second_branch, base="release")
    second.url = scene.hosted.pull_url(second.number)
    return scene, second
