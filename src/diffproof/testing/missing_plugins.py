"""Whether a test fails for lack of a pytest plugin that is declared and not installed.

No import fails in that case, so pytest's message does not name the package.
"""

import re
from collections.abc import Collection

from diffproof.domain.review import Obstacle
from diffproof.testing.environment_failures import INSTALL, EnvironmentFailures
from diffproof.testing.executor import TestExecutor
from diffproof.testing.installed import list_packages
from diffproof.testing.requirements import normalise_name
from diffproof.testing.results import RunResult

# Each key is a message of pytest's, and its value matches the plugins whose absence can cause it.
_SYMPTOMS = {
    "Failed: async def functions are not natively supported": re.compile(
        r"pytest-(?:asyncio|trio|aiohttp|twisted|tornasync)|anyio"
    ),
    "FixtureLookupError": re.compile(r"pytest-(?!(?:cov|xdist|timeout|randomly)$).+"),
}


async def find_missing_plugins(
    test_executor: TestExecutor,
    environment: EnvironmentFailures,
    names: Collection[str],
    result: RunResult,
    folder: str,
) -> dict[str, Obstacle]:
    """Return the failures that a missing plugin may explain, each with the plugin's name."""
    found: dict[str, Obstacle] = {}
    for message, plugins in _SYMPTOMS.items():
        failed = [
            name
            for name, failure in result.failures.items()
            if name in names and failure.message.startswith(message)
        ]
        if not failed:
            continue
        declared = (normalise_name("python", name) for name in environment.declared)
        wanted = set(filter(plugins.fullmatch, declared))
        installed = await list_packages(test_executor, "python", folder) if wanted else None
        if installed and (missing := wanted.difference(installed.by_name)):
            cause = f"the dependency {min(missing)} is not installed"
            found |= dict.fromkeys(failed, Obstacle(cause=cause, remedy=INSTALL))
    return found
