#!/usr/bin/env bash
# Runs a command with `docker compose` set to a test project, whose image holds the given binary.
# The third-party servers are the official images if the engine has them all, else local programs.
#
#   TOOLYARD_MODEL_DIR=FOLDER scripts/with-compose.sh BINARY COMMAND [ARG...]
set -euo pipefail

(($# > 1)) || { echo "usage: $0 BINARY COMMAND [ARG...]" >&2; exit 2; }
root=$(cd "$(dirname "$0")/.." && pwd)
docker info >/dev/null || { echo "A running Docker engine is needed." >&2; exit 1; }

# The caller's own settings and keys stay out of the stack.
unset "${!LLM_@}" "${!OTEL_@}" "${!COMPOSE_@}" GOOGLE_API_KEY DEEPSEEK_API_KEY TOOLYARD_{AUTH,PUBLISH_ADDRESS}
export COMPOSE_PROJECT_NAME=toolyard-test COMPOSE_ENV_FILES=/dev/null
export COMPOSE_FILE=$root/docker-compose.yml:$root/deploy/test/compose.yml
export TOOLYARD_IMAGE=toolyard:test TOOLYARD_BINARIES=prebuilt

official=$(docker compose config --images | grep -vxF "$TOOLYARD_IMAGE")
if ! xargs docker image inspect <<<"$official" >/dev/null 2>&1; then
  echo "The engine lacks the official images, so the servers run from this machine's programs." >&2
  LOCAL_SERVERS=$("$root/scripts/local-servers.sh")
  LOCAL_JAVA_HOME=$(dirname "$(dirname "$(realpath /usr/bin/java)")")
  LOCAL_JAVA_SETTINGS=$(dirname "$(realpath "$LOCAL_JAVA_HOME/conf/net.properties")")
  export LOCAL_SERVERS LOCAL_JAVA_HOME LOCAL_JAVA_SETTINGS TOOLYARD_BASE_IMAGE=debian:bookworm-slim
  # An engine that cannot pull images cannot fetch packages either.
  export TOOLYARD_OCR_PACKAGES=
  COMPOSE_FILE+=:$root/deploy/test/local-servers.yml
  docker build --quiet --tag toolyard-local-servers:test "$root/deploy/test" >/dev/null
fi

mkdir -p "$root/deploy/prebuilt"
strip -o "$root/deploy/prebuilt/toolyard" "$1"
docker build --quiet --tag "$TOOLYARD_IMAGE" --file "$root/deploy/Dockerfile" --build-arg BINARIES=prebuilt \
  ${TOOLYARD_OCR_PACKAGES+--build-arg "OCR_PACKAGES=$TOOLYARD_OCR_PACKAGES"} \
  ${TOOLYARD_BASE_IMAGE:+--build-arg "BASE_IMAGE=$TOOLYARD_BASE_IMAGE"} "$root" >/dev/null
exec "${@:2}"
