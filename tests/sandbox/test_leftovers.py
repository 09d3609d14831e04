from datetime import timedelta

from diffproof.store.home import Home


def test_the_copies_that_a_killed_review_left_are_removed(home):
    state = Home.open(home)
    for name in ("dead/sandbox", "dead/clone", "dead/objects", "live/sandbox"):
        (home / "snapshots" / name).mkdir(parents=True)
    with state.claim("live"):
        state.prune(timedelta(days=1))
    left = {
        f"{each.parent.name}/{each.name}" for each in home.glob("snapshots/*/*") if each.is_dir()
    }
    assert left == {"dead/objects", "live/sandbox"}
