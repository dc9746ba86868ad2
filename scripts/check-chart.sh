#!/usr/bin/env bash
# Installs and upgrades the Helm chart on a real Kubernetes control plane on loopback. It has no
# node, so pods are admitted but never run. Needs OpenSSL and Python 3, and Helm, Kubernetes and
# etcd or else micromamba.
set -euo pipefail

cd "$(dirname "$0")/.."
hash helm kubectl etcd kube-apiserver kube-controller-manager 2>/dev/null ||
  PATH=$(scripts/conda-program.sh kube-apiserver kubernetes-{server,client}=1.34 kubernetes-helm=4 etcd):$PATH

scratch=$(mktemp -d)
servers=()
clean_up() {
  (($? == 0)) || tail -n 5 "$scratch"/*.log >&2 || true
  # Their data is thrown away, so there is nothing to shut down gently for.
  kill -KILL "${servers[@]}" 2>/dev/null || true
  wait 2>/dev/null
  rm -rf "$scratch"
}
trap clean_up EXIT
# Nothing here may reach the caller's own cluster.
unset "${!HELM_@}" "${!KUBE@}"
export KUBECONFIG=$scratch/kubeconfig KUBECACHEDIR=$scratch/cache

fail() {
  echo "check-chart: $1" >&2
  exit 1
}

# serve PROGRAM [ARG...]
serve() {
  "$@" >"$scratch/$1.log" 2>&1 &
  servers+=($!)
}

# expect WHAT TEXT COMMAND...: waits until the command prints that text.
expect() {
  local deadline=$((SECONDS + 120)) found
  until found=$("${@:3}" 2>&1) && [[ $found == "$2" ]]; do
    ((SECONDS < deadline)) || fail "$1: expected '$2', but got '$found'"
    sleep 0.5
  done
  echo "ok: $1"
}

# refused WHAT TEXT COMMAND...: the command must fail, and say that text.
refused() {
  local said
  if said=$("${@:3}" 2>&1); then fail "$1 was accepted"; fi
  [[ $said == *"$2"* ]] || fail "$1 was refused for another cause: $said"
  echo "ok: $1 is refused"
}

start_control_plane() {
  local api client peer token
  read -r api client peer < <(python3 -c 'import socket
print(*(each.getsockname()[1] for each in [socket.create_server(("127.0.0.1", 0)) for _ in range(3)]))')
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >"$scratch/tokens"
  openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1 \
    -days 1 -out "$scratch/cert" -keyout "$scratch/key" 2>/dev/null
  {
    kubectl config set-cluster test --server "https://127.0.0.1:$api" --certificate-authority "$scratch/cert"
    kubectl config set-credentials admin --token "$token"
    kubectl config set-context test --cluster test --user admin --namespace toolyard
    kubectl config use-context test
  } >/dev/null

  serve etcd --data-dir "$scratch/etcd" --{listen,advertise}-client-urls="http://127.0.0.1:$client" \
    --{listen,initial-advertise}-peer-urls="http://127.0.0.1:$peer" --initial-cluster "default=http://127.0.0.1:$peer"
  serve kube-apiserver --etcd-servers "http://127.0.0.1:$client" --{bind,advertise}-address=127.0.0.1 \
    --secure-port "$api" --endpoint-reconciler-type none --service-cluster-ip-range 10.0.0.0/24 \
    --tls-cert-file "$scratch/cert" --{tls-private-key,service-account-key,service-account-signing-key}-file="$scratch/key" \
    --service-account-issuer https://localhost --token-auth-file "$scratch/tokens" --authorization-mode RBAC
  expect "the API server is ready" ok kubectl get --raw /readyz
  serve kube-controller-manager --kubeconfig "$KUBECONFIG" --secure-port 0 --leader-elect=false \
    --controllers deployment,replicaset,disruption,serviceaccount,garbagecollector

  kubectl create namespace toolyard >/dev/null
  kubectl label namespace toolyard pod-security.kubernetes.io/{enforce,warn}=restricted >/dev/null
}

# Sends a chart's objects to the server, which stores nothing. A warning counts as a refusal.
dry_run() {
  helm template toolyard "$@" | kubectl apply --dry-run=server --validate=strict --warnings-as-errors --filename -
}

# spoiled FILE SED-COMMAND: a dry run of the chart with one mistake in it.
spoiled() {
  rm -rf "$scratch/spoiled" && cp -R deploy/helm "$scratch/spoiled"
  sed "$2" "deploy/helm/templates/$1" >"$scratch/spoiled/templates/$1"
  dry_run "$scratch/spoiled" "${required[@]}"
}

pods_by_budget() {
  kubectl get poddisruptionbudgets --output 'jsonpath={range .items[*]}{.metadata.name}={.status.expectedPods} {end}'
}

# Each Service, with the port that it leads to on the pods that it selects.
ports_by_service() {
  local name selector port
  # shellcheck disable=SC2016 # These are the template's variables.
  kubectl get services --output 'go-template={{range .items}}{{.metadata.name}} {{(index .spec.ports 0).targetPort}} {{range $key, $value := .spec.selector}}{{$key}}={{$value}},{{end}}{{"\n"}}{{end}}' |
    while read -r name port selector; do
      printf '%s=%s ' "${name#toolyard-}" "$(kubectl get pods --selector "${selector%,}" \
        --output "jsonpath={range .items[*]}{.spec.containers[0].ports[?(@.name=='$port')].containerPort}{'\n'}{end}" | sort -u)"
    done
}

required=(--set image=toolyard:test --set neo4j.uri=bolt://neo4j.example.com:7687)
optional=(--values deploy/test/chart-values.yaml)
helm lint --quiet --strict deploy/helm "${required[@]}"
helm lint --quiet --strict deploy/helm "${required[@]}" "${optional[@]}"
start_control_plane

dry_run deploy/helm "${required[@]}" >/dev/null
dry_run deploy/helm "${required[@]}" "${optional[@]}" >/dev/null
refused "a missing value" "Set neo4j.uri" dry_run deploy/helm --set image=toolyard:test
refused "a misspelt value" "replica" dry_run deploy/helm "${required[@]}" --set services.gateway.replica=3
refused "a misspelt field" "unknown field" spoiled deployments.yaml s/readinessProbe/readynessProbe/
refused "a pod that may run as root" "PodSecurity" spoiled deployments.yaml /runAsNonRoot/d

helm install toolyard deploy/helm "${required[@]}" >/dev/null
expect "each budget covers its service's pods" \
  "$(printf 'toolyard-%s=2 ' backend gateway mcp-{knowledge,math,users,utility})" pods_by_budget
expect "each Service leads to its pods' port" \
  "backend=8000 gateway=8080 gateway-grpc=18080 mcp-knowledge-grpc=18001 mcp-math-grpc=19000 mcp-users-grpc=18090 mcp-utility-grpc=19001 " \
  ports_by_service

helm upgrade toolyard deploy/helm "${required[@]}" "${optional[@]}" --set image=toolyard:next >/dev/null
expect "the upgrade scales the gateway, and removes the sample services" \
  "$(printf 'toolyard-%s ' backend=2 gateway=3 mcp-knowledge=2)" pods_by_budget
# No pod turns ready here, so each service stays at the upgrade's first step.
expect "the upgrade starts one new pod of each service" "backend gateway mcp-knowledge" \
  kubectl get pods --output 'jsonpath={.items[*].spec.containers[?(@.image=="toolyard:next")].name}'
