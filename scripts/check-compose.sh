#!/usr/bin/env bash
# Checks the Compose file, its overlays and the edge's config. Needs Compose, HAProxy and OpenSSL,
# but no engine.
set -euo pipefail

cd "$(dirname "$0")/.."
compose=(docker compose)
docker compose version >/dev/null 2>&1 || compose=(docker-compose)

"${compose[@]}" --file docker-compose.yml config --quiet
TOOLYARD_MODEL_DIR=/model LOCAL_SERVERS=/servers LOCAL_JAVA_HOME=/java LOCAL_JAVA_SETTINGS=/etc/java \
  "${compose[@]}" --file=docker-compose.yml --file=deploy/test/{compose,local-servers}.yml config --quiet

TLS_FOLDER=$(mktemp -d)
trap 'rm -rf "$TLS_FOLDER"' EXIT
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -days 1 \
  -out "$TLS_FOLDER/site.pem" -keyout "$TLS_FOLDER/site.pem.key" 2>/dev/null
TOOLYARD_PUBLIC_URL=https://localhost TOOLYARD_TLS_CERTIFICATE=$TLS_FOLDER/site.pem \
  TOOLYARD_TLS_KEY=$TLS_FOLDER/site.pem.key "${compose[@]}" --file={docker-compose.yml,deploy/tls.yml} config --quiet
PATH=$PATH:/usr/sbin
haproxy -c -dW -f deploy/haproxy.cfg
TLS_FOLDER=$TLS_FOLDER haproxy -c -dW -f deploy/haproxy.cfg -f deploy/haproxy-tls.cfg
