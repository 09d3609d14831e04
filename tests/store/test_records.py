"""What the terminal stores, on each database."""

from datetime import timedelta

from diffproof.app.context import open_store
from diffproof.app.settings import load_settings
from diffproof.store import retention, schema
from tests.support.pulls import flags_the_flaw
from tests.support.samples import cart_claim
from tests.support.site import running_site


def test_every_record_is_read_back(database, cart, model, review, cli):
    odd = "Nul \x00, 100%_ and \U0001f600"
    model.says(correctness=[cart_claim(body=odd)])
    first = review()
    [finding] = first["findings"]
    shown = cli("sessions", "show", first["id"][:6], "--format", "json").json
    assert shown["findings"] == [finding]
    assert cli("learnings", "add", odd).code == 0
    assert cli("findings", "dismiss", finding["id"]).code == 0
    assert len(cli("learnings", "list", "--format", "json").json) == 2
    assert cli("sessions", "show", "%").code == 2
    assert review()["exit"] == 0


def test_old_sessions_go_with_all_that_is_theirs(database, cart, model, review, monkeypatch):
    monkeypatch.setenv("DIFFPROOF_REPO_ROOT", str(cart.path))
    model.script = flags_the_flaw
    cart.branch().commit()
    with running_site() as site:
        client = site.client()
        client.json("PATCH", "/v1/settings", {"policy": '[review]\napprovals = "always"'})
        client.json("POST", "/v1/learnings", {"text": "Money is in cents."})
        name = client.ended(client.start(repository=".", base="main", head="feature"))["id"]
        site.idle()
        retention.expire(site.site.engine, timedelta(days=1))
        assert len(client.items("/v1/findings")) == 1
    from_a_terminal = review("main..main")["id"]
    with open_store(load_settings()) as sessions:
        retention.expire(sessions.engine, timedelta(0))
        assert [each.id for each in sessions.recent(9)] == [from_a_terminal]
        assert len(sessions.learnings.recent(9, 0)) == 1 and sessions.audit_log.recent(9, 0)
        with sessions.engine.connect() as connection:
            for table in (t for t in schema.metadata.sorted_tables if "session_id" in t.c):
                assert not connection.execute(table.select().filter_by(session_id=name)).first()
