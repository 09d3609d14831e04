from diffproof.domain.keys import pull_key, repository_key


def test_a_repository_is_the_same_on_any_port():
    remotes = ["http://forge:3000/a/b", "git@forge:a/b.git", "ssh://git@forge:2222/a/b.git"]
    assert set(map(repository_key, remotes)) == {"forge/a/b"}


def test_two_forges_on_one_host_keep_their_pull_requests_apart():
    assert pull_key("http://forge:3000/a/b", 1) == "forge:3000/a/b#1"
    assert pull_key("https://forge:443/a/b", 1) == "forge/a/b#1"
