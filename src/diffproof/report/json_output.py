"""The `json` format, and the JSON text that other commands print."""

import json

from diffproof.report.formats import Report

DOWNLOAD_NAME = "review.json"


def render(report: Report) -> str:
    return dump_json(report.review.model_dump(mode="json"))


def dump_json(data: object) -> str:
    # A CI runner reads `##[` in its log as a command. The escape leaves the JSON value unchanged.
    return json.dumps(data, indent=2).replace("##", "#\\u0023") + "\n"
