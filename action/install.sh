#!/usr/bin/env bash
# Installs diffproof beside the job's own tools, whose PATH it leaves as it is, and a sandbox.
set -euo pipefail
# Not in the checkout, whose files Python might import.
cd "$RUNNER_TEMP"

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo --non-interactive "$@"; fi
}

sandbox() {
  if ! command -v bwrap >/dev/null; then
    as_root apt-get update --quiet && as_root apt-get install --quiet --yes bubblewrap || return
  fi
  # Ubuntu 24.04 forbids the namespaces. Only a machine that is thrown away has that lifted.
  if ! bwrap --unshare-all --ro-bind / / true 2>/dev/null; then
    [ "${RUNNER_ENVIRONMENT:-}" = github-hosted ] &&
      as_root sysctl --quiet kernel.apparmor_restrict_unprivileged_userns=0
  fi
}

if [ "$RUN_TESTS" = true ] && ! sandbox; then
  echo "::warning::No sandbox could be set up, so no tests will be run."
fi

for python in /usr/bin/python3 python3 python3.13 python3.12 python3.11; do
  if "$python" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null &&
    "$python" -I -m venv --clear diffproof >/dev/null; then
    exec diffproof/bin/python -I -m pip install --quiet --disable-pip-version-check \
      --constraint "$GITHUB_ACTION_PATH/requirements-dev.lock" \
      "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}"
  fi
done
echo "::error::diffproof needs Python 3.11 or later, with venv."
exit 1
