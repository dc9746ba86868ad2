#!/usr/bin/env bash
# Installs the peers that Toolyard is measured beside, and runs the benchmarks. Needs Linux,
# Python 3.11 and nginx; the document benchmarks also need Java 17 and Maven.
#
#   TOOLYARD_MODEL_DIR=FOLDER scripts/bench.sh FOLDER-OF-BINARIES [--data FOLDER] [SUITE...]
set -euo pipefail

scripts=$(cd "$(dirname "$0")" && pwd)
requirements=$scripts/bench/peers/requirements.txt
peers=${XDG_CACHE_HOME:-$HOME/.cache}/toolyard/peers/$(cksum <"$requirements" | cut -d ' ' -f 1)
if [[ ! -e $peers/complete ]]; then
  python3 -m venv --clear "$peers"
  "$peers/bin/pip" install --quiet --requirement "$requirements"
  touch "$peers/complete"
fi
# Microsoft's builds of onnxruntime would report to it.
export ORT_DISABLE_TELEMETRY=1
PATH=$PATH:/usr/sbin PYTHONPATH=$scripts/eval exec "$scripts/with-gitea.sh" "$peers/bin/python" -B "$scripts/bench" "$@"
