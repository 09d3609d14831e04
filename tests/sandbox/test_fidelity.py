"""What a tree gets beside its own files: a git repository, cache folders and package stores."""

from pathlib import Path

import pytest

from diffproof.git.objects import ABSENT_MODE
from diffproof.sandbox.environment import Environment
from tests.support.repo import Repo
from tests.support.sandboxed import Sandboxed

pytestmark = pytest.mark.usefixtures("sandbox")


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
        (folder / name).chmod(0o777)


@pytest.mark.parametrize("hash_name", ["sha1", "sha256"])
def test_tests_can_use_git_and_commit(tmp_path, hash_name):
    repo = Repo(tmp_path / "hashed", f"--object-format={hash_name}")
    repo.commit({"crlf.txt": "a\r\n", "a b": "", ".env": ""})
    repo.commit({".gitattributes": "*.txt text ident\n"}, "Older").git("checkout", "--", ".")
    repo.write({".git/info/exclude": "node_modules", "node_modules/x": "", "new": "x"})
    line = (
        "git status --porcelain && git fsck && git rev-list --count HEAD && git show HEAD:new &&"
        " touch more && git add . && HOME=/tmp git commit -qm More && git show --name-only --format="
        " && git init -q /tmp/other && git -C /tmp/other commit -q --allow-empty -m Other"
    )
    outcome = Sandboxed(repo)(line)
    assert (outcome.output, outcome.passed) == ("1\nxmore\n", True)


def test_the_repository_has_no_history_remote_hook_or_credential(repo):
    repo.commit({"old.txt": "swordfish 1"}, "swordfish 2")
    repo.commit({"old.txt": None, "config/.env": "swordfish 3", "app.py": "herring"})
    repo.git("remote", "add", "origin", "https://swordfish@example.com/a.git")
    repo.git("gc", "--quiet")
    repo.write({".git/hooks/pre-commit": "swordfish 4", "prod.pem": "swordfish 5"})
    line = "git cat-file --batch --batch-all-objects; git config -l; grep -ra '' .git; git remote"
    output = Sandboxed(repo)(line).output
    assert "herring" in output
    assert [word for word in ("swordfish", "origin", "hooks", "prod.pem") if word in output] == []


def test_trees_that_share_an_archive_each_get_their_own_files_and_objects(repo):
    before = {"same": "kept\n", "twin": "old\n", "edited": "old\n", "gone": "deleted\n"}
    run = Sandboxed(repo.change(before, {"edited": "new\n", "gone": None, "gone/in": "added\n"}))
    objects, head = run.sandbox.objects, run.snapshot.head
    with objects.index(head, [objects.listing(head)["same"]._replace(mode=ABSENT_MODE)]) as git:
        without_a_shared_file = git.line("write-tree")
    line = "git status --porcelain; git fsck; grep -r --exclude-dir=.git '' | sort"
    for tree, files in [
        (head, "edited:new gone/in:added same:kept twin:old"),
        (run.snapshot.base, "edited:old gone:deleted same:kept twin:old"),
        (without_a_shared_file, "edited:new gone/in:added twin:old"),
    ]:
        assert run.sandbox.run(tree, line, 30, inputs={}).output.split() == files.split()
    assert len(list(run.scratch.glob("*.tar"))) == 4


def test_the_user_and_the_temporary_folder_are_ordinary_ones(repo):
    assert Sandboxed(repo.commit({"a": ""}))("test -k /tmp && id -gn").output == "sandbox\n"


def test_a_build_keeps_the_repository(repo):
    run = Sandboxed(repo.commit({"a": ""}), {"build": "git ls-files >listed"})
    assert run("cat listed; git status --porcelain").output == "a\n?? listed\n"


@pytest.mark.parametrize("has_overlays", [True, False])
def test_tools_can_write_caches_that_the_checkout_lacks(repo, monkeypatch, has_overlays):
    if not has_overlays:
        monkeypatch.setattr(Environment, "_can_mount", lambda *_: False)
    (secret := Path.home() / "key").write_text("swordfish")
    repo.commit({".gitignore": "node_modules", "packages/own/index.js": "own "})
    repo.write({"node_modules/dep/index.js": "dep ", "node_modules/.vite/old": "swordfish"})
    repo.write({"node_modules/.modules.yaml": "file "})
    (repo.path / "node_modules/own").symlink_to("../packages/own")
    (repo.path / "node_modules/leak").symlink_to(secret)
    before = sorted(repo.path.glob("node_modules/**/*"))
    outcome = Sandboxed(repo)(
        "cd node_modules; mkdir -p .cache/a .vite-temp && touch .vite-temp/b &&"
        " cat dep/* own/* .modules.yaml; cat leak .vite/*; touch new dep/new"
    )
    assert outcome.output.startswith("dep own file ")
    assert (outcome.output.count("Read-only"), "swordfish" in outcome.output) == (2, False)
    assert sorted(repo.path.glob("node_modules/**/*")) == before


def test_package_stores_are_read_only_and_come_without_their_passwords(repo, monkeypatch):
    home, hash_folder = Path.home(), ".gradle/wrapper/dists/gradle-9-bin/abc"
    packages = [
        *(".m2/repository/a.jar", ".gem/ruby/3.1.0/gems/a/a.rb", ".cache/node/corepack/v1/a"),
        *(f"{hash_folder}/gradle-9/a.jar", f"{hash_folder}/gradle-9-bin.zip.ok"),
        *(".yarn/berry/cache/a.zip", ".local/share/pnpm/.tools/a"),
    ]
    elsewhere = [".gradle/caches/modules-2/a.jar", "gems/gems/a.rb"]
    private = [
        *(".m2/settings.xml", ".gradle/gradle.properties", ".gradle/init.d/a", ".gem/credentials"),
        *(".bundle/config", ".yarnrc.yml", ".npmrc", "gems/credentials", ".composer/auth.json"),
    ]
    write(home, dict.fromkeys(packages + elsewhere, "x") | dict.fromkeys(private, "swordfish"))
    write(home, {f"{hash_folder}/gradle-9-bin.zip.lck": ""})
    monkeypatch.setenv("GEM_HOME", str(home / "gems"))
    manifests = "pom.xml build.gradle Gemfile package.json yarn.lock pnpm-lock.yaml composer.json"
    repo.commit(dict.fromkeys(manifests.split(), "") | {".gitignore": "vendor\n.bundle\nauth.json"})
    write(
        repo.path,
        {"vendor/bundle/ruby/a": "x", ".bundle/config": "swordfish", "auth.json": "swordfish"},
    )
    files = [
        *(f"~/{name}" for name in packages),
        *("$GRADLE_RO_DEP_CACHE/modules-2/a.jar", "$GEM_HOME/gems/a.rb", "$BUNDLE_PATH/ruby/a"),
        f"{home}/.yarn/berry/cache/a.zip",
    ]
    run = Sandboxed(repo, {"build": "true"})
    assert run(f"cat {' '.join(files)}").output == "x" * len(files)
    assert run(f"touch {' '.join(files)}").output.count("Read-only") == len(files)
    assert run(f"touch ~/{hash_folder}/gradle-9-bin.zip.lck").passed
    assert run(f"grep -rs swordfish ~ {home} .; ls /etc/maven/settings.xml 2>&-").output == ""


def test_a_store_inside_the_checkout_cannot_be_pointed_at_the_host(repo, monkeypatch):
    write(Path.home(), {"vault/key": "swordfish"})
    repo.commit({"Cargo.toml": "", ".cargo/config.toml": ""})
    (repo.path / ".cargo/registry").symlink_to(Path.home() / "vault")
    monkeypatch.setenv("CARGO_HOME", str(repo.path / ".cargo"))
    assert "No such file" in Sandboxed(repo)("cat ~/.cargo/registry/key").output


def test_the_identity_follows_what_is_installed_and_not_its_use(repo, tmp_path, monkeypatch):
    packages = ".venv/lib/python3.11/site-packages"
    repo.commit({".gitignore": ".venv\nnode_modules\n_version.py\n*.log", "go.mod": "", "a.py": ""})
    repo.write({".venv/pyvenv.cfg": "", f"{packages}/a/a.py": "", "node_modules/@s/a/a.js": ""})
    write(tmp_path, {"tools/bin/make": "1"})
    monkeypatch.delenv("GOPATH", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "tools/bin"), prepend=":")
    seen = [Sandboxed(repo).sandbox.identity]

    used = [f"{packages}/__pycache__/b.pyc", f"{packages}/a/__pycache__/a.pyc", "a.log", "a.py"]
    repo.write(dict.fromkeys([*used, "node_modules/.vite-temp/a", "node_modules/.cache/a"], "new"))
    monkeypatch.setenv("PATH", str(tmp_path / "an-editor"), prepend=":")
    assert Sandboxed(repo).sandbox.identity == seen[0]

    for file in (
        *(repo.path / packages / "b-1.0.dist-info/RECORD", repo.path / packages / "a/a.py"),
        *(repo.path / "node_modules/@s/a/a.js", repo.path / "_version.py"),
        *(tmp_path / "tools/bin/make", Path.home() / "go/pkg/mod/a.org/b/c@v1.0.0/c.go"),
        Path.home() / "go/pkg/mod/a.org/b/c@v1.1.0/c.go",
    ):
        write(file.parent, {file.name: "changed"})
        identity = Sandboxed(repo).sandbox.identity
        assert identity not in seen, file
        seen.append(identity)
    assert Sandboxed(repo, {"build": "true"}).sandbox.identity not in seen
