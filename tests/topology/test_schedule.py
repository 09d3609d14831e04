"""Whichever agents hold the stages, each stage runs once and in the table's order."""

import subprocess
import sys
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from diffproof.review.pipeline import Phase, list_stages
from diffproof.topology.agent_tree import Agent
from diffproof.topology.schedule import schedule_stages
from tests.support.samples import CART, FLAWED_CART, cart_claim
from tests.support.server import verdicts

NAMES = [stage.name for stage in list_stages(Phase.TEAMS)]
RUNNING_ORDER = ["first", "second", "third", "root"]


@given(st.dictionaries(st.sampled_from(NAMES), st.sampled_from(RUNNING_ORDER)))
def test_no_topology_can_skip_repeat_or_reorder_a_stage(holders):
    def list_held(agent):
        return tuple(name for name in NAMES if holders.get(name) == agent)

    waits = {later: (earlier,) for earlier, later in pairwise(RUNNING_ORDER)}
    children = tuple(
        Agent(name, "leader", stages=list_held(name), depends_on=waits.get(name, ()))
        for name in ("third", "first", "second")
    )
    schedule = schedule_stages(Agent("root", "root", stages=list_held("root"), children=children))
    of_agents = [stage for name in RUNNING_ORDER for stage in schedule.by_agent[name]]
    stages = [*schedule.before_teams, *of_agents, *schedule.after_teams]
    assert [stage.name for stage in stages] == NAMES


def test_a_finding_that_the_last_review_left_unverified_is_verified(repo, model, review, tmp_path):
    repo.commit({"cart.py": CART}).branch().commit({"cart.py": FLAWED_CART})
    (policy := tmp_path / "policy.toml").write_text('[review]\nverification = "off"\n')
    model.says(correctness=[cart_claim()])
    assert review("--policy", policy)["findings"][0]["standing"] == "quoted"
    model.says(correctness=[], verifier=verdicts("keep"))
    [finding] = review()["findings"]
    assert (finding["standing"], finding["blocking"]) == ("verified", True)


def test_a_review_with_no_model_imports_no_graph_or_model_library(cart):
    command = [sys.executable, "-X", "importtime", "-m", "diffproof", "review", "--no-model"]
    result = subprocess.run(command, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "APPROVE" in result.stdout and "diffproof.review.pipeline" in imported
    assert not imported & {"langgraph", "langchain_core", "pydantic_ai", "openai", "anthropic"}
