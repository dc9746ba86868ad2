#!/usr/bin/env bash
# Runs a command with SMALL_DISK set to an empty folder on a disk of 32 MiB that only it can see.
set -euo pipefail

(($#)) || { echo "usage: $0 COMMAND [ARG...]" >&2; exit 2; }
SMALL_DISK=$(mktemp -d)
export SMALL_DISK
trap 'rmdir "$SMALL_DISK"' EXIT
# shellcheck disable=SC2016 # The inner shell expands these.
unshare --map-root-user --mount \
  sh -c 'mount -t tmpfs -o size=32m tmpfs "$SMALL_DISK" && exec "$@"' sh "$@"
