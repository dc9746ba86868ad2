#!/usr/bin/env bash
# Prints a folder that holds a program, after micromamba has installed it from conda-forge if need be.
set -euo pipefail

(($# > 1)) || { echo "usage: $0 PROGRAM PACKAGE..." >&2; exit 2; }
installed=${XDG_CACHE_HOME:-$HOME/.cache}/toolyard/$1
if [[ ! -x $installed/bin/$1 ]]; then
  command -v micromamba >/dev/null ||
    { echo "$1 is missing. Install ${*:2}, or micromamba, which then does it for you." >&2; exit 1; }
  micromamba create -qy -p "$installed" -c conda-forge "${@:2}" >&2
fi
echo "$installed/bin"
