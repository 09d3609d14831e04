import re

from tests.support.repo import numbered
from tests.support.server import claim

PRICING = "from tax import rate\n\ndef price(item):\n    return item.net\n"
SHOP = {
    "pricing.py": PRICING,
    "tax.py": "def rate(country):\n    return TABLE[country]\n\ndef unrelated(): ...\n",
    "other_tax.py": "def rate():\n    return 'namesake'\n",
    "checkout.py": "from pricing import price\n\ndef charge(item):\n    cents = price(item)\n    return cents // 100\n"
    + "\n\ndef far_away():\n    return 1 / 0\n",
}
CHANGE = {"pricing.py": PRICING.replace("item.net", "item.net * rate(item.country)")}


def related(call):
    return re.findall(r'<related path="(.*?)" why="(.*?)"', call.text)


def test_a_unit_gets_what_it_calls_and_then_its_callers(repo, model, review):
    repo.change(SHOP, CHANGE)
    review()
    assert related(model.specialists[0]) == [
        ("tax.py", "defines rate, which the change calls"),
        ("checkout.py", "uses price"),
    ]
    assert all(
        text in model.specialists[0].text for text in ("return TABLE[country]", "cents // 100")
    )
    assert not any(
        text in model.specialists[0].text for text in ("namesake", "unrelated", "far_away")
    )


def test_related_code_stays_within_its_budget(repo, model, review, monkeypatch):
    monkeypatch.setenv("DIFFPROOF_CONTEXT_TOKENS", "90")
    repo.change(SHOP, CHANGE)
    review()
    assert [path for path, _ in related(model.specialists[0])] == ["tax.py"]


def test_a_warm_cache_changes_no_prompt(repo, model, review, cli):
    repo.change(SHOP, CHANGE)
    review()
    cli("graph", "rebuild")
    assert review()["usage"]["requests"] == 0


def test_graph_hits_become_evidence(repo, model, review):
    repo.change(SHOP, CHANGE)
    model.says(correctness=[claim("pricing.py", "rate(item.country)")])
    [evidence] = [e for e in review()["findings"][0]["evidence"] if e["kind"] == "graph"]
    assert evidence["detail"] == "`price` is called from 1 place: checkout.py:4 (charge)."
    assert evidence["detail"] in model.calls_to("verifier")[0].text


def test_a_finding_may_quote_a_caller_of_what_changed_and_no_other_code(repo, model, review):
    repo.change(SHOP, CHANGE)
    in_caller = claim("checkout.py", "return cents // 100", suggested_fix="return cents / 100")
    model.says(correctness=[in_caller, claim("checkout.py", "return 1 / 0", title="Old")])
    result = review()
    [finding] = result["findings"]
    assert (finding["path"], finding["start_line"], finding["symbol"]) == (
        "checkout.py",
        5,
        "charge",
    )
    assert [each["reason"] for each in result["withheld"]] == ["outside-change"]
    repo.git("apply", stdin=finding["fix"]["patch"].encode())


def test_specialists_are_told_what_the_checks_found(repo, model, review):
    repo.change({}, {"a.py": "print(missing)\n"})
    review()
    assert "do not repeat them:\n> a.py:1: Undefined name `missing`" in model.specialists[0].text


def test_files_that_refer_to_each_other_share_a_unit(repo, review):
    files = {f"m/f{n:02}.py": numbered(1, n) for n in range(30)}
    repo.change(
        {}, files | {"a/api.py": "def get(): ...\n", "z/ui.py": "from a.api import get\nget()\n"}
    )
    units = [unit["paths"] for unit in review("--dry-run")["units"]]
    assert (units[0][:2], [len(paths) for paths in units]) == (["a/api.py", "z/ui.py"], [12, 12, 8])
