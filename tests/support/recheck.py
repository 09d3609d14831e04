"""The verifier's answer about a finding of an earlier review."""

from tests.support.server import verdicts


def fixed_in(path):
    return verdicts({"action": "drop", "fixed_in": path})
