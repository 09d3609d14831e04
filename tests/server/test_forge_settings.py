import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]

PROGRAM = """
from diffproof.forges.registry import FORGES
from tests.support.forges import toy
FORGES["toy"] = toy
from diffproof.server.forge_settings import ForgeKind
from diffproof.server.services.org_settings import Changes
changes = Changes(toy_url="https://toy.example.com", credentials={"toy_token": "t"})
print(changes.toy_url, *changes.credentials, ForgeKind.__args__[-1])
"""


def test_a_new_forge_gets_its_settings_and_its_webhook_route():
    result = subprocess.run(
        [sys.executable, "-c", PROGRAM], cwd=ROOT, capture_output=True, text=True
    )
    assert result.stdout.split() == ["https://toy.example.com", "toy_token", "toy"], result.stderr
