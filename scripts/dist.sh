#!/usr/bin/env bash
# Compiles toolyard for release, and packs it as a wheel and as a tarball, in dist under cargo's
# target folder. If maturin is not on the path, Python installs it.
set -euo pipefail

cd "$(dirname "$0")/.."
target=${CARGO_TARGET_DIR:-target}

if ! command -v maturin >/dev/null; then
  maturin=1.16.0
  installed=${XDG_CACHE_HOME:-$HOME/.cache}/toolyard/maturin-$maturin
  if [[ ! -x $installed/bin/maturin ]]; then
    if ! python3 -m venv --clear "$installed" || ! "$installed/bin/pip" install --quiet "maturin==$maturin"; then
      echo "maturin is missing, and python3 could not install it. Put it on the path, or install Python with venv." >&2
      exit 1
    fi
  fi
  PATH=$PATH:$installed/bin
fi

# The one compilation: the tarball takes the program that maturin has had cargo build.
maturin build --profile packaged --out "$target/dist"

program=$target/packaged/toolyard
version=$("$program" --version)
name=toolyard-${version##* }-$(uname -m)-$(uname -s | tr '[:upper:]' '[:lower:]')

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$stage/$name/completions"
cp "$program" "$stage/$name/toolyard"
cp -R README.md LICENSE docs "$stage/$name"
"$program" completions bash >"$stage/$name/completions/toolyard.bash"
"$program" completions zsh >"$stage/$name/completions/_toolyard"
"$program" completions fish >"$stage/$name/completions/toolyard.fish"

tar -czf "$target/dist/$name.tar.gz" -C "$stage" "$name"
ls "$target/dist/toolyard-${version##* }"-*
