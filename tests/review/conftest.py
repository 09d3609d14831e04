import pytest

from tests.support.pulls import flags_the_flaw
from tests.support.samples import CART


@pytest.fixture
def branch(repo, model, review):
    repo.commit(
        {"cart.py": CART, "lib.py": "def used():\n    return 1\n\n\ndef unused():\n    return 2\n"}
    ).branch()
    model.script = flags_the_flaw

    def push(files=None, *flags):
        repo.commit(files)
        model.calls.clear()
        result = review(*flags)
        return result | {"read": {path for call in model.specialists for path in call.paths}}

    return push
