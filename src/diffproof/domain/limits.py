"""The sizes past which input is refused. docs/reviewing.md states them."""

MB = 1024 * 1024

MAX_CHANGED_FILES = 5_000
MAX_DIFF_BYTES = 50 * MB
MAX_SOURCE_BYTES = 2 * MB
MAX_POLICY_BYTES = 1 * MB
MAX_POLICY_DEPTH = 50
