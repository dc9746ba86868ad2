#!/usr/bin/env bash
# Runs a command with Gitea on the path. If it is not there, micromamba installs it from conda-forge.
set -euo pipefail

(($#)) || { echo "usage: $0 COMMAND [ARG...]" >&2; exit 2; }
command -v gitea >/dev/null || PATH=$PATH:$("$(dirname "$0")/conda-program.sh" gitea gitea)
exec "$@"
