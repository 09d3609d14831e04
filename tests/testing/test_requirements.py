"""Comparing what a manifest or a lock file asks for with an installed version."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diffproof.domain.change import Content, FileChange, Status, Version
from diffproof.testing.requirements import UnreadableRequirements, find_changed_requirements

FORMATS = {
    "requirements.txt": "-r base.txt\nMy_Lib[fast]>=VERSION ; python_version > '3'  # Why.\n",
    "requirements/dev.txt": "my-lib==VERSION \\\n    --hash=sha256:00\n",
    "pyproject.toml": '[project]\nversion = "VERSION"\ndependencies = ["my.lib ~= VERSION"]\n',
    "poetry/pyproject.toml": '[tool.poetry.dependencies]\nmy-lib = "^VERSION"\n',
    "setup.py": 'setup(version="VERSION", install_requires=["my-lib>=VERSION"])\n',
    "setup.cfg": "[options]\ninstall_requires =\n    my-lib>=VERSION\n",
    "Pipfile": '[packages]\nmy-lib = {version = "==VERSION"}\n',
    "Pipfile.lock": '{"default": {"my-lib": {"version": "==VERSION"}}}',
    "poetry.lock": '[[package]]\nname = "my-lib"\nversion = "VERSION"\n',
    "uv.lock": '[[package]]\nname = "my-lib"\nversion = "VERSION"\n[[package]]\nname = "own"\nversion = "VERSION"\nsource = {editable = "."}\n',
    "package.json": '{"version": "VERSION", "devDependencies": {"my-lib": "^VERSION"}}',
    "package-lock.json": json.dumps({"packages": {"": {"version": "VERSION"}, "node_modules/a/node_modules/my-lib": {"version": "VERSION"}}}),
    "pnpm-lock.yaml": "packages:\n  my-lib@VERSION:\n    resolution: {}\n",
    "yarn.lock": '# yarn lockfile v1\n\nmy-lib@*, my-lib@>1:\n  version "VERSION"\n',
    "berry/yarn.lock": '"my-lib@npm:*":\n  version: VERSION\n',
}  # fmt: skip


def change(path, old, new):
    versions = Version(old.encode()), Version(new.encode())
    return FileChange(path, path, Status.MODIFIED, Content.TEXT, *versions)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("path", FORMATS)
def test_a_new_version_is_read_from_each_format(path, ending):
    text = FORMATS[path].replace("\n", ending)
    file = change(path, text.replace("VERSION", "1.4.0"), text.replace("VERSION", "2.1.0"))
    [old], [new] = find_changed_requirements(file)
    assert (old.name, new.name) == ("my-lib", "my-lib")
    assert (old.accepts("1.4.0"), new.accepts("1.4.0"), new.accepts("2.1.0")) == (True, False, True)


def test_a_git_address_is_satisfied_by_no_version():
    _, [new] = find_changed_requirements(
        change("requirements.txt", "", "lib @ git+https://a.test/b\n")
    )
    assert not new.accepts("1.0")


@pytest.mark.parametrize("path", ["Gemfile", "environment.yml", "package-lock.json", "uv.lock"])
def test_a_file_that_cannot_be_compared_says_so(path):
    with pytest.raises(UnreadableRequirements):
        find_changed_requirements(change(path, "", "[what"))


@given(st.sampled_from(sorted(FORMATS)), st.text(max_size=12), st.text(max_size=8))
def test_any_version_is_read_or_refused(path, written, installed):
    with suppress(UnreadableRequirements):
        text = FORMATS[path].replace("VERSION", written)
        old, new = find_changed_requirements(change(path, "", text))
        assert not old and all(each.accepts(installed) in (True, False) for each in new)
