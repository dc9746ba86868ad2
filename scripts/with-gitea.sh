#!/usr/bin/env bash
# Runs a command with Gitea on the path. If it is not there, micromamba installs it from conda-forge.
set -euo pipefail

(($#)) || { echo "usage: $0 COMMAND [ARG...]" >&2; exit 2; }
if ! command -v gitea >/dev/null; then
  installed=${XDG_CACHE_HOME:-$HOME/.cache}/toolyard/gitea
  [[ -x $installed/bin/gitea ]] || micromamba create -qy -p "$installed" -c conda-forge gitea
  PATH=$PATH:$installed/bin
fi
exec "$@"
