"""How runners and languages say that something is missing, from the code or its environment."""

import re

NO_MODULE = re.compile(r"No module named '([\w.]+)'")
NO_NAME = re.compile(r"cannot import name '(\w+)'")
NO_PACKAGE = re.compile(
    r"""(?:Cannot find (?:module|package)|Failed to (?:resolve import|load url)"""
    r"""|declaration file for module|type definition file for) ['"]?([^\s'"]+)"""
)
NO_FILE = re.compile(
    r"""(?im)no such file or directory[:,] (?:\w+ )?['"]([^'"\n]+)"""
    r"""|(?<![^\s'"])([^\s'"]+)['"]?: (?:no such file|no matching files)"""
)
NO_TYPES = re.compile(r"Do you need to install type definitions|JSX\.IntrinsicElements|TS2875")
# A caller may hide git's message, and then only its command shows what it asked for.
NO_GIT_HISTORY = re.compile(
    r"fatal: No names found|No such remote"
    r"|(?:ambiguous argument|bad revision) '(?:HEAD[~^]|origin/)"
    r"|Command (?:failed: |'[\[(]?'?)(?:\S*/)?git\W+(?:describe|remote)\b"
)
OFFLINE_DOWNLOAD = re.compile(r"GOPROXY=off|no matching package named|--offline|offline mode")
NOT_INSTALLED = re.compile(
    rf"{OFFLINE_DOWNLOAD.pattern}|No module named|PackageNotFoundError|unrecognized arguments: -"
    r"|Cannot find (?:module|package)|ENOTCACHED|node_modules (?:missing|state file)"
    r"|missing go\.sum entry|cannot load such file|Could not find gem |Bundler::GemNotFound"
    r"|vendor/autoload"
)
NO_DJANGO_SETTINGS = re.compile(r"settings are not configured|AppRegistryNotReady")
NO_NETWORK = re.compile(
    r"(?i)gaierror|name resolution|name or service not known|network is unreachable|no such host"
    r"|connection refused|cannot assign requested address|ConnectError|ConnectionError|dial tcp"
    r"|\b(?:ENOTFOUND|EAI_AGAIN|ECONNREFUSED|ENETUNREACH|EADDRNOTAVAIL)\b|fetch failed"
    r"|could not resolve host|UnknownHostException"
)
_NO_PROGRAM = re.compile(
    r"(?<!\S)([^\s:]+): (?:command )?not found|spawn(?:Sync)? (\S+) ENOENT"
    r"""|"([^\s"]+)": executable file not found|Command "([^\s"]+)" not found"""
    r"|command not found: (\S+)|^(?:make(?:\[\d+\])?|\S*env): \W?([\w.+-]+)\W?: No such file"
)
_NO_SUCH_CODE = re.compile(
    r"(?<!'NoneType' object )has no attribute|is not (?:defined|a function|a constructor)"
    r"|unexpected keyword argument|(?:positional|keyword-only) argument|takes no arguments"
    r"|NoReverseMatch|undefined (?:method (?!.* for nil)|function)|uninitialized constant"
)
# What the compilers of Go, Rust and Java say, and what Node says of an import.
_UNDEFINED_NAME = re.compile(
    r"undefined: (?:\w+\.)?(\w+)|has no field or method (\w+)|unknown field '?(\w+)"
    r"|(?:cannot find|no) [a-z ]+ `(\w+)`|symbol: +\w+ (\w+)|provide an export named '(\w+)'"
)
_NO_KEY = re.compile(r"KeyError: '([A-Z][A-Z0-9_]*)'")
_NO_VARIABLE = re.compile(
    r"Set the ([A-Z][A-Z0-9_]*) environment variable|UndefinedValueError: ([A-Z][A-Z0-9_]*) not"
)


def names_a_missing_tool(error: str) -> bool:
    """Whether the error is that a program, a package or Django's settings are missing."""
    return any(each.search(error) for each in (_NO_PROGRAM, NOT_INSTALLED, NO_DJANGO_SETTINGS))


def names_missing_code(error: str) -> bool:
    """Whether the error is that a module, function or parameter does not exist."""
    return any(each.search(error) for each in (_NO_SUCH_CODE, NO_MODULE, NO_NAME, NO_PACKAGE))


def list_undefined_names(output: str) -> list[str]:
    """Return the names for lack of which a file did not compile or load."""
    return [found[found.lastindex or 0] for found in _UNDEFINED_NAME.finditer(output)]


def find_missing_program(error: str) -> str | None:
    found = _NO_PROGRAM.search(error)
    return found[found.lastindex or 0] if found else None


def find_missing_variable(error: str, output: str) -> str | None:
    found = _NO_VARIABLE.search(error) or ("environ" in output and _NO_KEY.search(error))
    return found[found.lastindex or 0] if found else None
