#!/usr/bin/env bash
# Lints everything that is not Rust.
set -euo pipefail

cd "$(dirname "$0")/.."
shellcheck .ci/run scripts/*.sh deploy/*.sh deploy/test/*.sh
command -v actionlint >/dev/null || PATH=$PATH:$(scripts/conda-program.sh actionlint actionlint)
actionlint .github/workflows/*.yml
scripts/with-clients.sh ruff check --no-cache .
scripts/with-clients.sh ruff format --no-cache --check .
scripts/with-clients.sh mypy --strict --cache-dir /dev/null scripts/eval tests/compose tests/releases \
  scripts/check_release.py
# The peers' packages are not installed for a lint.
MYPYPATH=scripts/eval scripts/with-clients.sh mypy --strict --cache-dir /dev/null \
  --ignore-missing-imports scripts/bench
(cd tests/third_party && ../../scripts/with-clients.sh eslint .)
