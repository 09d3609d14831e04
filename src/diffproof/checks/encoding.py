"""Reports files saved as UTF-16 or UTF-32 although the program that loads them needs UTF-8."""

import re
from collections.abc import Iterator

from diffproof.checks.base import build_check_finding
from diffproof.domain.change import FileChange
from diffproof.domain.diagnostic import Hint
from diffproof.domain.finding import Finding
from diffproof.domain.paths import is_fixture, is_illustration
from diffproof.domain.vocabulary import Severity

_NEEDS_UTF8 = re.compile(r"\.(?:pyi?|go|rs|rb|php|sh|bash|toml|ipynb)$")
_USUALLY_NEEDS_UTF8 = re.compile(
    r"\.(?:[cm]?js|jsx|vue|svelte|json|ya?ml|lock|tf|tfvars|java|kt|bat|cmd|env|gitignore)$"
    r"|(?:^|/)(?:Dockerfile|Makefile|go\.mod|go\.sum)$"
)


def check_encoding(file: FileChange) -> Iterator[Finding | Hint]:
    encoding = file.new.wide_encoding
    if not encoding or file.old.wide_encoding or is_fixture(file.path):
        return
    is_fatal = bool(_NEEDS_UTF8.search(file.path))
    is_risky = bool(_USUALLY_NEEDS_UTF8.search(file.path))
    if not is_fatal and not (is_risky and file.old.data):
        text = f"It is saved as {encoding}, which the program that loads it may not accept."
        yield from [Hint(path=file.path, text=text)] * is_risky
        return
    yield build_check_finding(
        "syntax",
        "invalid-encoding",
        file,
        [1],
        title=f"The file is saved as {encoding}",
        body=f"{'The' if is_fatal else 'Many'} programs that load such a file need UTF-8. "
        "Save it as UTF-8.",
        severity=Severity.HIGH if is_fatal and not is_illustration(file.path) else Severity.MEDIUM,
    )
