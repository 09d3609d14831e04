"""What the pages, the API and the downloads say of a finding after people act on it."""

import json

from tests.support.pulls import flags_the_flaw
from tests.support.samples import CART, cart_claim

WHY = "The last item is a <b>gift</b>."


def test_a_dismissal_shows_who_and_why_until_it_is_undone(database, serve, change):
    site = serve()
    api, reviewer = site.client("reviewer"), site.person("reviewer")
    first = api.ended(api.start(**change))
    name, page = first["review"]["findings"][0]["id"], f"/sessions/{first['id']}"
    reviewer.send_form(f"/findings/{name}/dismiss", reason=WHY)

    [listed] = api.items("/v1/findings")
    by = listed["dismissal"]["by"]
    assert (listed["dismissal"]["reason"], listed["blocking"]) == (WHY, False)
    for path in (page, f"{page}/report", f"/findings/{name}", "/findings?state=dismissed"):
        shown = reviewer.read(path)
        assert WHY in shown and f"y {by}" in shown
        assert "Blocks the merge" not in shown and "1 finding, 1 blocking" not in shown
    assert "Reopen" in reviewer.read(page)
    assert "gift" in reviewer.get(f"{page}/downloads/review.md").text
    assert json.loads(reviewer.get(f"{page}/downloads/review.json").text)["findings"] == []
    assert api.json("GET", f"/v1{page}/sarif")["runs"][0]["results"] == []

    second = f"/sessions/{api.ended(api.start(**change))['id']}"
    reviewer.send_form(f"/findings/{name}/reopen")
    for path in (page, second, f"{second}/report", f"/findings/{name}"):
        shown = reviewer.read(path)
        assert "Blocks the merge" in shown and "Dismissed" not in shown
    assert "Nothing was withheld" in reviewer.read(f"{second}/withheld")


def test_a_thumb_down_withholds_a_finding_until_it_is_taken_back(serve, change, model):
    site = serve()
    model.script = lambda call: flags_the_flaw(call, severity="medium")
    api = site.client("reviewer")
    name = api.ended(api.start(**change))["review"]["findings"][0]["id"]
    api.json("POST", f"/v1/findings/{name}/reactions", {"thumb": "down"})
    api.ended(api.start(**change))
    shown = site.person("viewer").read(f"/findings/{name}")
    assert "State Withheld" in shown and "marked down by" in shown and "Gone" not in shown
    api.json("POST", f"/v1/findings/{name}/reactions", {"thumb": None})
    assert [(each["state"], each["reason"]) for each in api.items("/v1/findings")] == [
        ("open", None)
    ]
    assert api.items("/v1/sessions")[0]["finding_count"] == 1
    api.json("POST", f"/v1/findings/{name}/reactions", {"thumb": "down"})
    assert api.items("/v1/sessions")[0]["finding_count"] == 0


def test_auditing_another_ref_leaves_the_firsts_findings_open(serve, change, cart):
    api = serve().client()
    for head in ("feature", "main"):
        api.ended(api.start(mode="audit", repository=change["repository"], head=head))
    assert [each["state"] for each in api.items("/v1/findings")] == ["open"]
    cart.commit({"cart.py": CART})
    api.ended(api.start(mode="audit", repository=change["repository"]))
    assert [each["state"] for each in api.items("/v1/findings")] == ["gone"]


def test_coverage_counts_a_merged_duplicate_once(serve, change, model):
    site = serve()
    model.says(correctness=[cart_claim()], security=[cart_claim()])
    api = site.client()
    session = api.ended(api.start(**change, tier="security"))
    assert [each["reason"] for each in session["review"]["withheld"]] == ["duplicate"]
    shown = site.person("viewer").read(f"/sessions/{session['id']}/coverage")
    assert shown.count("1 claim") == 2 and "2 claims" not in shown
