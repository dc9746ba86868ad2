#!/usr/bin/env bash
# Runs a command with cargo-semver-checks on the path. If it is not there, cargo compiles it once.
set -euo pipefail

(($#)) || { echo "usage: $0 COMMAND [ARG...]" >&2; exit 2; }
if ! command -v cargo-semver-checks >/dev/null; then
  version=0.51.0
  installed=${XDG_CACHE_HOME:-$HOME/.cache}/toolyard/cargo-semver-checks-$version
  # Its own manifest optimises every dependency even for --debug, which costs far more than it saves here.
  [[ -x $installed/bin/cargo-semver-checks ]] ||
    env -u CARGO_TARGET_DIR cargo install --locked --debug --root "$installed" "cargo-semver-checks@$version" \
      --config profile.dev.debug=false --config 'profile.dev.package."*".opt-level=0'
  PATH=$PATH:$installed/bin
fi
exec "$@"
