# The whole stack, with any number of replicas of its six services. See docs/operations.md.

x-container: &container
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options: { max-size: 10m, max-file: "3" }

x-checks: &checks
  interval: 5s
  timeout: 10s
  retries: 3
  start_period: 5m

x-image: &image
  image: ${TOOLYARD_IMAGE:-toolyard:local}
  pull_policy: never
  user: "10001:10001"

x-service: &service
  <<: [*container, *image]
  env_file:
    - { path: .env, required: false }
  tmpfs: [/tmp]
  extra_hosts: ["host.docker.internal:host-gateway"]
  # Longer than TOOLYARD_DRAIN_DELAY and TOOLYARD_SHUTDOWN_TIMEOUT together.
  stop_grace_period: 45s

# These win over .env, whose ports, folders and stores are meant for `toolyard up`.
x-settings: &settings
  TOOLYARD_HOST: 0.0.0.0
  TOOLYARD_PORT: ""
  TOOLYARD_GRPC_PORT: ""
  TOOLYARD_PORT_OFFSET: ""
  TOOLYARD_DATA_DIR: /tmp
  TOOLYARD_ALLOWED_HOSTS: edge,backend,gateway,mcp-knowledge,mcp-users,mcp-math,mcp-utility,${TOOLYARD_ALLOWED_HOSTS:-}
  TOOLYARD_AUTH: ${TOOLYARD_AUTH:-}
  # Only the edge is published, and `secrets` refuses to open it to a network by mistake.
  TOOLYARD_ALLOW_UNAUTHENTICATED: "true"
  TOOLYARD_SAMPLES: ${TOOLYARD_SAMPLES:-}
  TOOLYARD_DRAIN_DELAY: ${TOOLYARD_DRAIN_DELAY:-5s}
  OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT-http://jaeger:4318}
  # A service reads its secrets from the volumes that it mounts, and is not told the others.
  TOOLYARD_SECRET_FILE: /secrets/shared/secret
  TOOLYARD_SECRET: ""
  TOOLYARD_GATEWAY_KEY: ""
  DATABASE_URL: ""
  POSTGRES_PASSWORD: ""
  NEO4J_PASSWORD: ""

services:
  edge:
    <<: *container
    image: haproxy:3.2.26-alpine
    user: "99:99"
    mem_limit: 1g
    ports:
      - ${TOOLYARD_PUBLISH_ADDRESS:-127.0.0.1}:8000:8000
      - ${TOOLYARD_PUBLISH_ADDRESS:-127.0.0.1}:8080:8080
      - 127.0.0.1:8001:8001
      - 127.0.0.1:8090:8090
      - 127.0.0.1:9000:9000
      - 127.0.0.1:9001:9001
    volumes:
      - ./deploy/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
    healthcheck:
      <<: *checks
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:8404"]
    depends_on:
      backend: { condition: service_healthy }

  backend:
    <<: *service
    command: [serve, backend]
    mem_limit: 1g
    environment:
      <<: *settings
      TOOLYARD_GATEWAY_ADDRESS: gateway:18080
      TOOLYARD_TRACE_URL: ${TOOLYARD_TRACE_URL-http://localhost:16686/trace/{id}}
      DATABASE_URL_FILE: /secrets/postgres/url
      # Named here so that they may also come from the shell.
      LLM_PROVIDER: ${LLM_PROVIDER:-}
      LLM_MODEL: ${LLM_MODEL:-}
      LLM_BASE_URL: ${LLM_BASE_URL:-}
      LLM_API_KEY: ${LLM_API_KEY:-}
      GEMINI_MODEL: ${GEMINI_MODEL:-}
      GOOGLE_API_KEY: ${GOOGLE_API_KEY:-}
      DEEPSEEK_API_KEY: ${DEEPSEEK_API_KEY:-}
    volumes:
      - shared-secret:/secrets/shared:ro
      - postgres-secret:/secrets/postgres:ro
      - models:/var/cache/toolyard
    healthcheck:
      <<: *checks
      test: [CMD, toolyard, health, --url, "http://127.0.0.1:8000"]
    depends_on:
      gateway: { condition: service_healthy }
      postgres: { condition: service_healthy }

  gateway:
    <<: *service
    command: [serve, gateway]
    mem_limit: 2g
    environment:
      <<: *settings
      TOOLYARD_SERVICES: ${TOOLYARD_SERVICES:-mcp-knowledge=mcp-knowledge:18001,mcp-users=mcp-users:18090,mcp-math=mcp-math:19000,mcp-utility=mcp-utility:19001}
      TOOLYARD_GATEWAY_KEY_FILE: /secrets/gateway/key
      DATABASE_URL_FILE: /secrets/postgres/url
    volumes:
      - shared-secret:/secrets/shared:ro
      - gateway-secret:/secrets/gateway:ro
      - postgres-secret:/secrets/postgres:ro
      - models:/var/cache/toolyard
    healthcheck:
      <<: *checks
      test: [CMD, toolyard, health, --url, "http://127.0.0.1:8080"]
    depends_on:
      postgres: { condition: service_healthy }
      mcp-knowledge: { condition: service_healthy }
      mcp-users: { condition: service_healthy }
      mcp-math: { condition: service_healthy }
      mcp-utility: { condition: service_healthy }

  mcp-knowledge:
    <<: *service
    command: [serve, mcp-knowledge]
    # Room for two parsers of TOOLYARD_PARSE_MEMORY each, and for OCR of an ordinary page.
    mem_limit: 3g
    environment:
      <<: *settings
      NEO4J_URI: bolt://neo4j:7687
      NEO4J_USER: neo4j
      NEO4J_DATABASE: ""
      NEO4J_PASSWORD_FILE: /secrets/neo4j/password
    volumes:
      - shared-secret:/secrets/shared:ro
      - neo4j-secret:/secrets/neo4j:ro
      - models:/var/cache/toolyard
    healthcheck:
      <<: *checks
      test: [CMD, toolyard, health, --url, "http://127.0.0.1:8001"]
    depends_on:
      neo4j: { condition: service_healthy }

  mcp-users:
    <<: *service
    command: [serve, mcp-users]
    mem_limit: 512m
    environment:
      <<: *settings
      DATABASE_URL_FILE: /secrets/postgres/url
    volumes:
      - shared-secret:/secrets/shared:ro
      - postgres-secret:/secrets/postgres:ro
    healthcheck:
      <<: *checks
      test: [CMD, toolyard, health, --url, "http://127.0.0.1:8090"]
    depends_on:
      postgres: { condition: service_healthy }

  mcp-math:
    <<: *service
    command: [serve, mcp-math]
    mem_limit: 512m
    environment: *settings
    volumes:
      - shared-secret:/secrets/shared:ro
    healthcheck:
      <<: *checks
      test: [CMD, toolyard, health, --url, "http://127.0.0.1:9000"]
    depends_on:
      secrets: { condition: service_completed_successfully }

  mcp-utility:
    <<: *service
    command: [serve, mcp-utility]
    mem_limit: 512m
    environment: *settings
    volumes:
      - shared-secret:/secrets/shared:ro
    healthcheck:
      <<: *checks
      test: [CMD, toolyard, health, --url, "http://127.0.0.1:9001"]
    depends_on:
      secrets: { condition: service_completed_successfully }

  # Runs once, before all else. It also builds the image that the six services share.
  secrets:
    <<: [*container, *image]
    build:
      context: .
      dockerfile: deploy/Dockerfile
      args:
        BINARIES: ${TOOLYARD_BINARIES:-source}
        BASE_IMAGE: ${TOOLYARD_BASE_IMAGE:-debian:bookworm-20261104-slim}
        OCR_PACKAGES: ${TOOLYARD_OCR_PACKAGES-tesseract-ocr poppler-utils poppler-data}
    entrypoint: [toolyard-secrets]
    restart: "no"
    network_mode: none
    mem_limit: 64m
    environment:
      TOOLYARD_SECRET: ${TOOLYARD_SECRET:-}
      TOOLYARD_GATEWAY_KEY: ${TOOLYARD_GATEWAY_KEY:-}
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
      NEO4J_PASSWORD: ${NEO4J_PASSWORD:-}
      TOOLYARD_PUBLISH_ADDRESS: ${TOOLYARD_PUBLISH_ADDRESS:-127.0.0.1}
      TOOLYARD_AUTH: ${TOOLYARD_AUTH:-}
      TOOLYARD_ALLOW_UNAUTHENTICATED: ${TOOLYARD_ALLOW_UNAUTHENTICATED:-}
    volumes:
      - shared-secret:/secrets/shared
      - gateway-secret:/secrets/gateway
      - postgres-secret:/secrets/postgres
      - neo4j-secret:/secrets/neo4j

  postgres:
    <<: *container
    image: postgres:17.11-bookworm
    user: "999:999"
    # A replica of backend, gateway or mcp-users opens up to ten connections for each of its stores.
    command: [postgres, -c, max_connections=300]
    mem_limit: 1g
    shm_size: 128m
    stop_grace_period: 1m
    environment:
      POSTGRES_USER: toolyard
      POSTGRES_PASSWORD_FILE: /secrets/postgres/password
    tmpfs: [/tmp, "/var/run/postgresql:uid=999,gid=999"]
    volumes:
      - postgres-secret:/secrets/postgres:ro
      - postgres-data:/var/lib/postgresql/data
    healthcheck:
      <<: *checks
      # Over TCP, since the server that sets up a new database listens only on its socket.
      test: [CMD, pg_isready, -q, -h, 127.0.0.1, -U, toolyard]
    depends_on:
      secrets: { condition: service_completed_successfully }

  neo4j:
    <<: *container
    image: neo4j:5.26.30-community
    user: "7474:7474"
    mem_limit: 2560m
    stop_grace_period: 1m
    ports:
      - 127.0.0.1:7474:7474
      - 127.0.0.1:7687:7687
    environment:
      NEO4J_AUTH_FILE: /secrets/neo4j/auth
      NEO4J_server_memory_heap_max__size: 1g
      NEO4J_server_memory_pagecache_size: 512m
      NEO4J_dbms_usage__report_enabled: "false"
    # Java unpacks native libraries into /tmp.
    tmpfs: ["/tmp:exec", "/var/lib/neo4j/run:uid=7474,gid=7474"]
    volumes:
      - neo4j-secret:/secrets/neo4j:ro
      - neo4j-data:/data
      - neo4j-logs:/logs
      # The image edits its config as it starts. Unlike a tmpfs, a volume starts as a copy of it.
      - /var/lib/neo4j/conf
    healthcheck:
      <<: *checks
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:7474"]
    depends_on:
      secrets: { condition: service_completed_successfully }

  jaeger:
    <<: *container
    image: jaegertracing/jaeger:2.12.0
    user: "10001:10001"
    command: [--set=extensions.jaeger_storage.backends.some_storage.memory.max_traces=10000]
    mem_limit: 1g
    ports:
      - 127.0.0.1:16686:16686
    tmpfs: [/tmp]
    healthcheck:
      <<: *checks
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:13133/status"]

volumes:
  shared-secret:
  gateway-secret:
  postgres-secret:
  neo4j-secret:
  postgres-data:
  neo4j-data:
  neo4j-logs:
  models:
