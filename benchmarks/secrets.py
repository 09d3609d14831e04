"""How often masking and the secrets check are wrong on real repositories, and how fast they are.

    python -m benchmarks.secrets [--list] [--commits N] [--hostile] REPOSITORY...

It counts what is masked and reported in each repository's files. A script cannot tell which of
those are wrong, so `--list` prints them, unmasked, for labelling. To count misses, it plants
generated values in the lines that set a credential, which it picks without the code under test.
"""

import argparse
import base64
import random
import re
import string
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

from diffproof.checks.secrets import check_secrets
from diffproof.domain.change import Content, FileChange, Hunk, Status, Version
from diffproof.domain.finding import Finding
from diffproof.domain.paths import is_illustration
from diffproof.domain.secrets import find_secrets, mask

MAX_FILE_BYTES = 1_000_000
MAX_PLANTED_IN_A_FILE = 5
ALPHANUMERIC = string.ascii_letters + string.digits
CONFIGURATION = re.compile(
    r"(?:\.(?:ya?ml|properties|ini|toml|cfg|conf|config|xml|env|sh|tf|tfvars)|Dockerfile|/\.env.*)$"
)
NAME = (
    r"[\w.-]*(?P<word>(?i:passw(?:or)?d|[_.]pass|pwd|secret|token|salt"
    r"|(?:api|secret|access|private|encryption)[_-]?key))"
)
QUOTED_SLOT = re.compile(rf"{NAME}[\"']?[ \t]*(?:=>|[:=])[ \t]*([\"'])(?P<value>[^\"'\s]*)\2")
BARE_SLOT = re.compile(rf"^[\s#-]*(?:\w+ )?{NAME}[ \t]*(?:: |=)[ \t]*(?P<value>[^\"'\s]+)\s*$")
OTHER_SLOTS = (
    re.compile(rf"<{NAME}>(?P<value>[^<]*)</"),
    re.compile(r";(?P<word>(?i:password|pwd))=(?P<value>[^;\"'\s]+)"),
    re.compile(r"://\w+(?P<word>:)(?P<value>[\w${}]+)@"),
)
HOSTILE_PIECES = (
    *("password=", 'password="', 'password=\\"', "password=$(", "password ", "<password>", "key"),
    *("://a:", "curl ", "mysql -p", "echo a", "bearer aA1", "eyJ", "aB3", "$2a$", "\\", "'"),
    *("-----BEGIN PRIVATE KEY-----", "kind: Secret\n---\n", 'value="a" key="password" '),
)


def generate_values(word: str, chance: random.Random) -> dict[str, str]:
    """One value of each kind that people or programs would choose for a name with this word."""

    def pick(alphabet: str, length: int) -> str:
        return "".join(chance.choices(alphabet, k=length))

    values = {"letters and digits": pick(ALPHANUMERIC, chance.choice((12, 16, 24, 32)))}
    if re.search("(?i)pass|pwd", word):
        month = chance.choice(("October", "Harbour", "Falcon", "Maple", "Winter", "Quartz"))
        values["punctuation"] = pick(ALPHANUMERIC, 1) + pick(ALPHANUMERIC + "!@#$%^&*-_+", 15)
        values["word and number"] = f"{month}{chance.randrange(10, 2030)}{pick('!#@', 1)}"
    else:
        values["hexadecimal"] = chance.randbytes(16).hex()
        if word != ":":
            values["base64"] = base64.b64encode(chance.randbytes(32)).decode()
    return values


def git(folder: Path, *arguments: str) -> bytes:
    return subprocess.run(["git", "-C", folder, *arguments], capture_output=True).stdout


def read_files(folder: Path) -> Iterator[tuple[str, str]]:
    for path in git(folder, "ls-files", "-z").decode(errors="replace").split("\0"):
        file = folder / path
        if file.is_file() and not file.is_symlink() and file.stat().st_size <= MAX_FILE_BYTES:
            data = file.read_bytes()
            if b"\0" not in data:
                yield path, Version(data).text


def check(path: str, new: bytes, old: bytes = b"") -> list[Finding]:
    """The check's findings. It compares the two versions itself, so one hunk stands for all."""
    hunks = (Hunk(range(1, 1), range(1, 2)),)
    file = FileChange(path, path, Status.MODIFIED, Content.TEXT, Version(old), Version(new), hunks)
    return list(check_secrets(SimpleNamespace(scannable=[file])))


def count_found(path: str, text: str, counts: Counter, listing: bool) -> None:
    started = time.process_time()
    mask(text)
    counts.update(seconds=time.process_time() - started, bytes=len(text), lines=text.count("\n"))
    if not (secrets := find_secrets(text)):
        return
    findings = check(path, text.encode())
    reported = {site.start_line: each.severity for each in findings for site in (each, *each.sites)}
    counts.update(masked=len(secrets), reported=len(reported))
    for secret in secrets if listing else ():
        line = text.count("\n", 0, secret.start) + 1
        before = text[max(0, secret.start - 45) : secret.start].rpartition("\n")[2].lstrip()
        print(f"found\t{reported.get(line, '-')}\t{path}:{line}\t{before}\t{secret.value[:50]!r}")


def count_missed(path: str, text: str, counts: Counter, listing: bool) -> None:
    patterns = [QUOTED_SLOT, *OTHER_SLOTS] + [BARE_SLOT] * bool(CONFIGURATION.search(f"/{path}"))
    lines, chance = text.split("\n"), random.Random(path)
    slots = [
        (number, slot)
        for number, line in enumerate(lines)
        if len(line) < 300
        and (slot := next(filter(None, (p.search(line) for p in patterns)), None))
    ]
    for number, slot in chance.sample(slots, min(len(slots), MAX_PLANTED_IN_A_FILE)):
        counts["slots"] += 1
        above = lines[max(0, number - 10) : number]
        for kind, value in generate_values(slot["word"], chance).items():
            line = slot.string[: slot.start("value")] + value + slot.string[slot.end("value") :]
            planted = "\n".join([*above, line, *lines[number + 1 : number + 10]])
            shown = mask(planted).split("\n")[len(above)]
            pieces = (value[n : n + 4] for n in range(len(value) - 3))
            missed = any(piece in shown and piece not in slot.string for piece in pieces)
            counts.update({"planted": 1, "missed": missed, f"missed: {kind}": missed})
            if not is_illustration(path):
                findings = check(path, planted.encode())
                places = {site.start_line for each in findings for site in (each, *each.sites)}
                counts.update(reportable=1, unreported=len(above) + 1 not in places)
            if missed and listing:
                print(f"missed\t{path}:{number + 1}\t{line.strip()}\t{shown.strip()}")


def count_commits(folder: Path, commits: int, counts: Counter) -> None:
    for commit in git(folder, "rev-list", "--first-parent", f"-{commits}", "HEAD").decode().split():
        counts["commits"] += 1
        names = git(folder, "diff", "-z", "--name-status", "--diff-filter=d", f"{commit}^", commit)
        for old, new in re.findall(r"(?:R\d+\0([^\0]+)|[AMT])\0([^\0]+)\0", names.decode()):
            data = git(folder, "show", f"{commit}:{new}")
            if b"\0" in data or not find_secrets(Version(data).text):
                continue
            for finding in check(new, data, git(folder, "show", f"{commit}^:{old or new}")):
                counts[f"{finding.severity} in commits"] += 1
                print(f"commit\t{commit[:9]}\t{finding.severity}\t{new}:{finding.start_line}")


def time_hostile_lines() -> None:
    """A line four times as long should take about four times as long."""
    token = "shpat_" + random.Random(0).randbytes(16).hex()
    mask(token)  # This loads the rule set.
    for piece in (*HOSTILE_PIECES, f"{token} "):
        seconds = []
        for length in (250_000, 1_000_000):
            line, started = piece * (length // len(piece)), time.process_time()
            mask(line)
            seconds.append(time.process_time() - started)
        print(f"{piece!r}: {seconds[1]:.2f} s a megabyte, {seconds[1] / seconds[0]:.1f} times")


def describe(name: str, counts: Counter) -> str:
    figures = [f"{key} {value:,}" for key, value in counts.items() if key != "seconds"]
    if counts["seconds"]:
        figures.append(f"{counts['bytes'] / 1e6 / counts['seconds']:.1f} MB/s")
    return f"{name}: {', '.join(figures)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("repositories", nargs="*", type=Path)
    parser.add_argument("--list", action="store_true", help="print each mask and each miss")
    parser.add_argument("--commits", type=int, help="check the last N commits, not the files")
    parser.add_argument("--hostile", action="store_true", help="time lines made to be slow")
    options = parser.parse_args()
    if options.hostile:
        time_hostile_lines()
    total: Counter = Counter()
    for folder in options.repositories:
        counts: Counter = Counter()
        if options.commits:
            count_commits(folder, options.commits, counts)
        for path, text in () if options.commits else read_files(folder):
            count_found(path, text, counts, options.list)
            count_missed(path, text, counts, options.list)
        print(describe(folder.resolve().name, counts))
        total.update(counts)
    if total:
        print(describe("All", total))


if __name__ == "__main__":
    main()
