"""Print the installed Python packages as JSON, in the form that `testing/installed.py` reads."""

from __future__ import annotations

import json
import re
from importlib.metadata import Distribution, distributions


def _describe(package: Distribution) -> dict[str, object]:
    files = (file.parts[0] for file in package.files or () if file.suffix in (".py", ".so"))
    modules = {name.partition(".")[0] for name in files}
    modules.update((package.read_text("top_level.txt") or "").split())
    return {
        "name": package.metadata["Name"],
        "version": package.version,
        "modules": sorted(filter(str.isidentifier, modules)),
        "requires": [re.split(r"[^\w.-]", line)[0] for line in package.requires or ()],
    }


if __name__ == "__main__":
    print(json.dumps([_describe(each) for each in distributions() if each.metadata["Name"]]))
