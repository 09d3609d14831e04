import pytest

from tests.support.server import claim, findings


@pytest.fixture
def packages(repo):
    sizes = {"api": 30, "web": 15}
    return repo.commit(
        {f"{name}/m{n}.py": f"{name}_{n} = 1\n" for name in sizes for n in range(sizes[name])}
    )


def test_whole_files_by_package_with_no_cap(packages, model, cli):
    def script(call):
        if call.role == "correctness":
            claims = (
                claim(path, packages.read(path).decode(), title=path, severity="medium")
                for path in call.paths
            )
            return findings(*claims)
        return None

    model.script = script
    result = cli("audit", "--format", "json")
    units = [call.paths for call in model.calls_to("correctness")]
    assert sum(map(len, units)) == len(result.json["findings"]) == 45
    assert all(len(paths) <= 20 and len({path[:3] for path in paths}) == 1 for paths in units)
    assert "Estimate:" in result.err


def test_paths_narrow_it(packages, cli, tmp_path):
    (link := tmp_path / "link").symlink_to(packages.path)
    result = cli("audit", "web", link / "api/m1.py", "--no-model", "--format", "json")
    assert {entry["path"][:4] for entry in result.json["coverage"]} == {"web/", "api/"}
    assert len(result.json["coverage"]) == 16
    assert cli("audit", "nowhere", "--no-model").code == 2


def test_a_spent_budget_is_incomplete_and_resumes(packages, model, cli):
    first = cli("audit", "--max-tokens", 7000, "--format", "json")
    assert (first.code, bool(model.calls)) == (3, True)
    resumed = cli("sessions", "resume", first.json["id"], "--max-tokens", 10**6)
    assert (resumed.code, len({call.text for call in model.calls})) == (0, len(model.calls))
