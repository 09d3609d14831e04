import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diffproof.git.objects import Objects
from diffproof.git.repository import Repository
from diffproof.git.search import CostlyPattern, Searcher, find_required_words
from diffproof.git.tree import Tree
from tests.support.repo import Repo, numbered
from tests.support.samples import CART, FLAWED_CART, GITHUB_TOKEN
from tests.support.server import asks

CALLER = "from cart import total\n\ndef {name}(items):\n    return total(items)\n"


@pytest.fixture
def searcher_of(repo, tmp_path):
    def searcher_of(files):
        objects = Objects(Repository.find(repo.commit(files).path), tmp_path / "private")
        return Searcher(Tree(objects, objects.tree_of("HEAD")))

    return searcher_of


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        (r"\bdef total_price\(", ("total_price",)),
        (r"(?i)Cart|(?:order|basket)s?\.x", ("cart", "order", "basket")),
        ("colou?r", ("colo",)),
        (r"total|\d+", ()),
        ("(?!total)x(price)?", ()),
        ("[[:alpha:]_total]", ()),
        (r"\[secret\]", ()),
        (r"\Qa.b\E", ()),
    ],
)
def test_the_words_that_a_match_needs(pattern, words):
    assert find_required_words(pattern) == words


def test_passing_over_files_changes_no_result(searcher_of, monkeypatch):
    texts = ["cart total", "Cart", "carttotal", "tota", "", "]", f"cart {GITHUB_TOKEN}"]
    searcher = searcher_of({f"{n}.txt": f"{text}\n" for n, text in enumerate(texts)})
    pieces = ["cart", "total", "secret", "ghp_", "(?i)", "(?!", "{0}", r"\b", *" |()?*.[]^$"]

    @settings(max_examples=50)
    @given(st.lists(st.sampled_from(pieces), min_size=1, max_size=6).map("".join))
    def check(pattern):
        found = searcher.search(pattern, 99)
        with monkeypatch.context() as patch:
            patch.setattr("diffproof.git.search._may_match", lambda *_: True)
            assert searcher.search(pattern, 99) == found

    check()


def test_lines_keep_their_numbers_across_files_and_batches(searcher_of, monkeypatch):
    monkeypatch.setattr("diffproof.git.search.MAX_BATCH_BYTES", 100)
    files = {
        "a.py": numbered(3).replace("\n", "\r\n"),
        "b.py": "",
        "c.py": "\n\x0c\nvalue_3 = 3",
        "d.py": numbered(30),
        "e.py": numbered(30),
    }
    assert searcher_of(files).search(r"^\w+ = 3$", 9) == [
        (path, 3, "value_3 = 3") for path in ("a.py", "c.py", "d.py", "e.py")
    ]


def test_a_search_stores_nothing(searcher_of, tmp_path):
    searcher = searcher_of({"keys.py": f'TOKEN = "{GITHUB_TOKEN}"\n'})
    before = set(tmp_path.rglob("*"))
    assert searcher.search("TOKEN", 9) == [("keys.py", 1, 'TOKEN = "[secret]"')]
    assert set(tmp_path.rglob("*")) == before


def test_a_hostile_pattern_is_stopped(searcher_of, monkeypatch):
    monkeypatch.setattr("diffproof.git.search.SEARCH_SECONDS", 0.5)
    with pytest.raises(CostlyPattern):
        searcher_of({"a.txt": ("a" * 5000 + "!\n") * 50}).search("(a+)+$", 9)


@pytest.fixture
def sparse_clone(repo, tmp_path, monkeypatch):
    """A blobless clone with `far/` left out, and a change in its working tree."""
    files = {"near/view.py": CALLER.format(name="page"), "far/job.py": CALLER.format(name="job")}
    repo.commit(files | {"cart.py": CART, "near/dump.sql": "total\n" * 400_000})
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "--filter=blob:none", "--sparse", repo.path.as_uri(), tmp_path / "clone")
    clone = Repo(tmp_path / "clone")
    clone.git("sparse-checkout", "init", "--cone")
    clone.git("sparse-checkout", "set", "near")
    # Each attempt to fetch leaves a mark.
    clone.git("config", "remote.origin.uploadpack", f"touch {tmp_path}/fetched; git-upload-pack")
    monkeypatch.chdir(clone.path)
    return clone.write({"cart.py": FLAWED_CART})


def test_a_partial_clone_is_searched_without_fetching(sparse_clone, model, review, tmp_path):
    calls = [
        ("search_code", {"pattern": r"return total\("}),
        ("graph_query", {"kind": "callers", "symbol": "total"}),
        ("read_file", {"path": "far/job.py"}),
    ]
    model.script = lambda call: None if call.results else asks(*calls)

    result = review("--tier", "trivial")

    found, callers, refusal = model.calls[-1].results
    assert found.split("\n") == [
        "Not searched: 1 file (far/job.py), missing from this partial clone.",
        "Not searched: 1 file (near/dump.sql), too large.",
        "- near/view.py:4: return total(items)",
    ]
    assert callers.startswith("1 file (far/job.py) could not be searched")
    assert "- near/view.py:4 (page)" in callers
    assert "partial clone lacks its content" in refusal
    assert [(run["runner"], run["error"]) for run in result["runs"]] == [("tools", None)]
    assert (result["gaps"], callers.split("\n")[0] in result["notes"]) == ([], True)
    assert not (tmp_path / "fetched").exists()


def test_a_caller_that_a_partial_clone_lacks_is_not_taken_to_be_fine(sparse_clone, review):
    sparse_clone.write({"cart.py": CART.replace("def total", "def amount"), "near/view.py": None})
    result = review("--no-model")
    assert result["verdict"] == "incomplete" and "far/job.py" in result["gaps"][0]["cause"]


def test_the_graph_commands_do_not_fetch_either(sparse_clone, cli, tmp_path):
    result = cli("graph", "query", "callers", "total", "--format", "json")
    assert [hit["location"] for hit in result.json] == ["near/view.py:4"]
    assert "far/job.py" in result.err
    assert cli("graph", "rebuild", "--format", "json").json["absent_files"] == 1
    assert not (tmp_path / "fetched").exists()
