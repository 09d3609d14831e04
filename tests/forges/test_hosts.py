import pytest

from diffproof.domain.errors import DiffproofError
from diffproof.forges.hosts import locate, read_hosts

OWN = "https://git.example.com"
HOSTS = read_hosts(
    {
        "DIFFPROOF_GITEA_URL": f"{OWN}/tea/",
        "DIFFPROOF_GITLAB_URL": f"{OWN}:8443",
        "GITHUB_TOKEN": "hush-hush",
    }
)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"GITHUB_TOKEN": " ", "GITEA_TOKEN": "t"}, []),
        ({"GH_TOKEN": "t\n"}, [("github", "https://github.com", "https://api.github.com", "t")]),
        (
            {
                "GITHUB_TOKEN": "t",
                "GH_TOKEN": "u",
                "GITHUB_SERVER_URL": "HTTPS://Git.Example.com:443/",
            },
            [("github", OWN, f"{OWN}/api/v3", "t")],
        ),
        (
            {"GITHUB_TOKEN": "t", "GITHUB_API_URL": f"{OWN}/api/v3"},
            [("github", OWN, f"{OWN}/api/v3", "t")],
        ),
        (
            {"GITHUB_TOKEN": "t", "GITHUB_SERVER_URL": "https://a.ghe.com"},
            [("github", "https://a.ghe.com", "https://api.a.ghe.com", "t")],
        ),
        (
            {"GITHUB_TOKEN": "t", "GITHUB_API_URL": "https://api.a.ghe.com"},
            [("github", "https://a.ghe.com", "https://api.a.ghe.com", "t")],
        ),
        (
            {"GITLAB_TOKEN": "t"},
            [("gitlab", "https://gitlab.com", "https://gitlab.com/api/v4", "t")],
        ),
        (
            {"GITLAB_TOKEN": "t", "GITLAB_CI": "true", "CI_SERVER_URL": OWN},
            [("gitlab", OWN, f"{OWN}/api/v4", "t")],
        ),
        (
            {"GITHUB_TOKEN": "t", "GITHUB_SERVER_URL": OWN, "GITEA_ACTIONS": "true"},
            [("gitea", OWN, f"{OWN}/api/v1", "t")],
        ),
        (
            {"GITHUB_TOKEN": "t", "GITHUB_SERVER_URL": OWN, "DIFFPROOF_GITEA_URL": OWN},
            [("gitea", OWN, f"{OWN}/api/v1", "t")],
        ),
        (
            {
                "GITHUB_TOKEN": "t",
                "GITHUB_SERVER_URL": OWN,
                "GITHUB_API_URL": f"{OWN}/api/v1",
                "GITEA_TOKEN": "u",
            },
            [("gitea", OWN, f"{OWN}/api/v1", "u")],
        ),
    ],
)
def test_where_each_token_goes(variables, expected):
    hosts = read_hosts(variables)
    assert [
        (h.kind, h.url, h.api_url, h.credentials.get_secret_value()) for h in hosts if h.credentials
    ] == expected
    assert {"https://github.com", "https://gitlab.com"} <= {host.url for host in hosts}


def test_an_app_comes_before_a_token():
    variables = {
        "GITHUB_TOKEN": "t",
        "DIFFPROOF_GITHUB_APP_ID": "1",
        "DIFFPROOF_GITHUB_APP_KEY": r"hush\nhush",
    }
    host = locate("github.com/o/r", read_hosts(variables)).forge.host
    assert host.credentials.private_key.get_secret_value() == "hush\nhush"
    assert "hush" not in repr(host) + host.model_dump_json() + repr(
        locate("github.com/o/r", HOSTS).forge.remote()
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("GITHUB_SERVER_URL", "git.example.com"),
        ("GITHUB_API_URL", "https://me:hush@git.example.com"),
        ("DIFFPROOF_GITEA_URL", f"{OWN}?token=hush"),
        ("DIFFPROOF_GITLAB_URL", f"{OWN}:99999"),
        ("GITLAB_TOKEN", "hush\nhush"),
        ("DIFFPROOF_GITHUB_APP_KEY", "hush"),
    ],
)
def test_a_wrong_variable_is_named_and_not_shown(name, value):
    with pytest.raises(DiffproofError, match=name) as error:
        read_hosts({name: value})
    assert "hush" not in str(error.value)


@pytest.mark.parametrize(
    ("url", "clone", "kind", "number"),
    [
        ("https://github.com/o/r/pull/12", "https://github.com/o/r", "pull_request", 12),
        (
            " https://GitHub.com:443/o/r.js/pull/12/files?w=1#diff-3\n",
            "https://github.com/o/r.js",
            "pull_request",
            12,
        ),
        ("http://www.github.com/o/r/pull/12.diff", "https://github.com/o/r", "pull_request", 12),
        ("github.com/o/r/issues/3/#issuecomment-1", "https://github.com/o/r", "issue", 3),
        ("https://me:hush@github.com/o/r.git/", "https://github.com/o/r", "repository", None),
        (
            "https://gitlab.com/a/b/c/-/merge_requests/4/diffs",
            "https://gitlab.com/a/b/c",
            "pull_request",
            4,
        ),
        ("https://gitlab.com/a/b/merge_requests/4", "https://gitlab.com/a/b", "pull_request", 4),
        ("https://gitlab.com/a/b/-/work_items/5", "https://gitlab.com/a/b", "issue", 5),
        (f"{OWN}:8443/a/b/c.git", f"{OWN}:8443/a/b/c", "repository", None),
        (f"{OWN}/tea/o/r/pulls/6/files", f"{OWN}/tea/o/r", "pull_request", 6),
    ],
)
def test_addresses_as_people_paste_them(url, clone, kind, number):
    forge, *rest = locate(url, HOSTS)
    assert (forge.remote().url, *rest) == (f"{clone}.git", kind, number)


@pytest.mark.parametrize(
    ("url", "problem"),
    [
        ("https://github.com.example.com/o/r/pull/1", "set GITHUB_SERVER_URL and"),
        (
            "https://github.com:hush@example.com/o/r/pull/1",
            "^example.com is not a configured forge",
        ),
        ("https://github.com:8080/o/r", "whichever it is"),
        (f"{OWN}/team/o/r/pulls/1", "set DIFFPROOF_GITEA_URL"),
        (f"{OWN}/o/r/-/issues/1", "set DIFFPROOF_GITLAB_URL"),
        ("https://github.com/o", "copy the address"),
        ("https://github.com/o/r/x", "copy the address"),
        ("https://github.com/../r", "copy the address"),
        ("https://github.com/o/../pull/1", "copy the address"),
        ("https://github.com/o/r%2Fx/pull/1", "copy the address"),
        ("https://github.com/o/r/pull/12x", "copy the address"),
        ("https://gitlab.com/a/b/-/tree/main", "copy the address"),
        ("https://[hush", "not a web address"),
        ("file:///o/r", "not a web address"),
    ],
)
def test_addresses_that_are_refused(url, problem):
    with pytest.raises(DiffproofError, match=problem) as error:
        locate(url, HOSTS)
    assert "hush" not in str(error.value)
