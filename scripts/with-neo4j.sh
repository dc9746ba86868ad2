#!/usr/bin/env bash
# Runs a command against a fresh, real Neo4j, built from its Maven artifacts, and removes it afterwards.
#
#   scripts/with-neo4j.sh COMMAND...
#
# The command gets NEO4J_URI, NEO4J_USER and NEO4J_PASSWORD. Needs Maven, Python 3, and the Java that
# the release asks for (17 for 5.26; 21 or later for 2026), on the PATH or in JAVA_HOME.
# NEO4J_VERSION selects the release. NEO4J_RESTORE names an archive of a data folder to start from,
# and NEO4J_SAVE one to write after the command has succeeded.
set -euo pipefail

version=${NEO4J_VERSION:-5.26.30}
java=${JAVA_HOME:+$JAVA_HOME/bin/}java
password=toolyard-test
main_class=org.neo4j.server.Neo4jCommunity
[[ $version == 5.* ]] && main_class=org.neo4j.server.CommunityEntryPoint

fail() {
  echo "with-neo4j: $1" >&2
  exit 1
}

free_port() {
  python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

wait_until_started() {
  for _ in $(seq 600); do
    grep -qs 'Started\.' "$home/logs/neo4j.log" && return
    kill -0 "$server" 2>/dev/null || break
    sleep 0.5
  done
  cat "$home/console.log" "$home/logs/neo4j.log" >&2 || true
  fail "Neo4j $version did not start"
}

clean_up() {
  if [[ -n ${server:-} ]]; then
    # Its data is thrown away, so there is nothing to shut down gently for.
    kill -KILL "$server" 2>/dev/null || true
    wait "$server" 2>/dev/null || true
  fi
  rm -rf "$home"
}

(($# > 0)) || fail "usage: scripts/with-neo4j.sh COMMAND..."
command -v "$java" >/dev/null || fail "Java is needed to run Neo4j"
home=$(mktemp -d)
trap clean_up EXIT
trap 'exit 130' INT
trap 'exit 143' TERM

classpath=$("$(dirname "$0")/neo4j-classpath.sh" "$version")
port=$(free_port)
mkdir -p "$home/conf"
cat >"$home/conf/neo4j.conf" <<CONF
server.bolt.enabled=true
server.bolt.listen_address=127.0.0.1:$port
server.bolt.advertised_address=127.0.0.1:$port
server.http.enabled=false
server.memory.pagecache.size=512m
dbms.security.auth_enabled=true
dbms.usage_report.enabled=false
db.tx_log.preallocate=false
CONF

[[ -z ${NEO4J_RESTORE:-} ]] || tar -xzf "$NEO4J_RESTORE" -C "$home"

export CLASSPATH=$classpath
NEO4J_HOME=$home NEO4J_CONF=$home/conf "$java" org.neo4j.cli.AdminTool \
  dbms set-initial-password "$password" >"$home/console.log" 2>&1 ||
  fail "could not set a password: $(<"$home/console.log")"
"$java" -Xmx2g --add-modules=jdk.incubator.vector \
  --add-opens=java.base/{java.nio,java.io,sun.nio.ch}=ALL-UNNAMED \
  "$main_class" --home-dir="$home" --config-dir="$home/conf" \
  >"$home/console.log" 2>&1 &
server=$!
unset CLASSPATH
wait_until_started

NEO4J_URI=bolt://127.0.0.1:$port NEO4J_USER=neo4j NEO4J_PASSWORD=$password "$@"

if [[ -n ${NEO4J_SAVE:-} ]]; then
  kill "$server"
  wait "$server" || true
  tar -czf "$NEO4J_SAVE" -C "$home" --owner 0 --group 0 data/databases/neo4j data/transactions/neo4j
fi
