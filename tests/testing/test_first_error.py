"""Finding the first real error in a command's output, with no terminal codes."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diffproof.testing.first_error import find_first_error
from diffproof.testing.terminal_codes import strip_terminal_codes

TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1\n    raise ValueError("x")\n'
CODES = [
    *("\x1b[1;31m", "\x1b[38:2::1:2:3m", "\x1b[?25l", "\x1b[2K", "\x1b[3A", "\x9b0m", "\x1b(B", "\x1b7"),
    *("\x1b]0;title\x07", "\x1b]8;;https://example.com\x1b\\", "\x1bP+q\x1b\\", "\x07", "\0"),
]  # fmt: skip


# In each output, the expected error is between the two arrows.
@pytest.mark.parametrize(
    "output",
    [
        f"a.py:1: DeprecationWarning: error: old\n{TRACEBACK}→shop.Misconfigured: no settings←\n\nFAILED (errors=1)",
        f"ERROR: a (unittest.loader._FailedTest.a)\nImportError: Failed to import test module: a\n{TRACEBACK}→OSError: no disk←",
        f"{TRACEBACK}KeyError: 1\n\nDuring handling of the above exception, another exception occurred:\n\n{TRACEBACK}→OSError: second←",
        f"{TRACEBACK}→OSError: first←\n\nThe above exception was the direct cause of the following exception:\n\n{TRACEBACK}ImportError: second",
        "ImportError while loading conftest '/r/conftest.py'.\nconftest.py:1: in <module>\n    import errors\nE   →ModuleNotFoundError: No module named 'errors'←",
        "ERROR: usage: __main__.py [options] [file_or_dir]\n→__main__.py: error: unrecognized arguments: --cov←\n  inifile: /r/tox.ini",
        "> a@1 test\n> jest --errorOnDeprecated\n\n→sh: 1: jest: not found←\nnpm error Lifecycle script `test` failed with error:\nnpm error code 127",
        "npm warn config error: old\nnpm error code ENOENT\nnpm error →enoent Could not read package.json←",
        "node:internal/modules/cjs/loader:1228\n  throw err;\n  ^\n\n→Error: Cannot find module './dist'←\n    at x (a.js:1:1)\nNode.js v22.1.0",
        "  ✔ throws TypeError: bad\nok 1 - error: handled\n→RangeError: too deep←",
        "packages/a test$ vitest\npackages/a test: →Error: Failed to resolve entry for package \"b\".←\n ELIFECYCLE  Test failed.",
        "warning: unused import: `Error`\n  |\n3 | use std::error::Error;\n→error[E0432]: unresolved import `a`←\nerror: could not compile `m` due to 1 previous error",
        "# example.com/m\n→./a.go:3:2: undefined: B←\nFAIL\texample.com/m [build failed]",
        "a.c:1:1: warning: error is unused\n→a.c:2:10: fatal error: config.h: No such file or directory←\nmake: *** [Makefile:2: a] Error 1",
        "[INFO] error-prone\n[ERROR] COMPILATION ERROR : \n[ERROR] →/r/A.java:[3,8] cannot find symbol←\n[INFO] BUILD FAILURE",
        "An error occurred while loading ./spec/a_spec.rb.\nFailure/Error: require 'b'\n\n→LoadError:\n  cannot load such file -- b←\n0 examples, 0 failures, 1 error occurred",
        "PHP Deprecated:  error: old\n→PHP Fatal error:  Uncaught Error: Class \"A\" not found←",
        "-- Configuring\n→CMake Error at CMakeLists.txt:3 (find_package):\n  No package\n  named B.←\n\n  Add it.",
        "starting\n→could not reach the database←\n3 errors\nbye",
        "starting\n→giving up←\n====",
        "→←",
    ],
)  # fmt: skip
def test_the_first_real_error_is_found(output):
    expected = " ".join(re.search("(?s)→(.*)←", output)[1].split())
    assert find_first_error(re.sub("[→←]", "", output).split("\n")) == expected


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("10%\r50%\rdone\r\nnext\r\n", "done\nnext\n"),
        ("spinner\x1b[2K\x1b[1Gerror", "error"),
        ("a\x1b]0;never closed\nb\tc\x1b", "a\nb\tc"),
    ],
)
def test_a_redrawn_line_keeps_its_last_version(written, shown):
    assert strip_terminal_codes(written) == shown


@given(st.lists(st.tuples(st.text("ab [];m1é\n"), st.sampled_from(CODES))))
def test_codes_are_removed_and_text_is_kept(pieces):
    written = "".join(text + code for text, code in pieces)
    assert strip_terminal_codes(written) == "".join(text for text, _ in pieces)


@given(st.text(st.characters(max_codepoint=0xA0)))
def test_no_control_character_is_left(text):
    plain = strip_terminal_codes(text)
    assert not re.search("[\0-\x08\x0b-\x1f\x7f-\x9f]", plain)
    assert "\n" not in find_first_error(plain.split("\n"))
