"""A pull request that is also checked out where the review runs."""

import pytest

from diffproof.app.links import freeze_links
from tests.support.workspace import document, write


@pytest.mark.parametrize("runs_there", [True, False])
def test_its_workspace_is_not_the_operators(scene, review, tmp_path, runs_there):
    folder = write(tmp_path / "w", workspace=document("Workspace", "ours"))
    scene.open(after={".diffproof/workspace.yaml": (folder / "workspace.yaml").read_text()})
    place = scene.repo.path if runs_there else tmp_path
    flags = ("--no-model", "-C", place, "--workspace", scene.repo.path / ".diffproof")
    assert "chose its own reviewers" in " ".join(review(scene.url, *flags)["notes"])


def test_its_program_is_not_run_as_an_analyser(scene, review, tmp_path, monkeypatch):
    scene.open()
    (folder := scene.repo.path / "bin").mkdir()
    script = tmp_path / "elsewhere"
    script.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    script.chmod(0o755)
    (folder / "gitleaks").symlink_to(script)
    scene.push({"a.txt": "a\n"})
    monkeypatch.setenv("PATH", str(folder), prepend=":")
    monkeypatch.setenv("DIFFPROOF_ANALYSERS", "gitleaks")
    review(scene.url, "--no-model")
    assert not (tmp_path / "ran").exists()


def test_another_clone_of_the_repository_is_not_linked(cart, tmp_path):
    cart.git("remote", "add", "origin", "git@example.com:acme/shop.git")
    keys = ("example.com/acme/shop", "example.com/acme/billing")
    assert [len(list(freeze_links([cart.path], tmp_path, key))) for key in keys] == [0, 1]
