TARGET := $(or $(CARGO_TARGET_DIR),target)
TOOLYARD := $(TARGET)/debug/toolyard
ENV_FILE := $(if $(wildcard .env),--env-file .env)
# The tests never download: they are handed the folder of the models, fetched once before they start.
WITH_MODEL := TOOLYARD_MODEL_DIR="$$($(TOOLYARD) model fetch)" && export TOOLYARD_MODEL_DIR &&
IGNORED_TESTS := cargo test --locked --workspace -- --ignored
WITH_PROGRAM := $(WITH_MODEL) TOOLYARD="$(abspath $(TOOLYARD))"
BROWSER_SCRIPT := npm run --silent --prefix tests/browser
STACK ?= $(if $(shell command -v cargo),embedded,$(if $(shell command -v docker),compose,embedded))

.PHONY: run-demo demo-embedded demo-compose up down build dist eval bench lint check-compose screenshots
.PHONY: test test-all test-neo4j test-postgres test-clients test-terminal test-browser test-compose
.PHONY: test-release-servers test-full-disk check-release test-multilingual test-gitea
.PHONY: build-tests test-tools test-suites static-checks check-chart
.NOTPARALLEL:

run-demo: $(filter demo-embedded demo-compose,demo-$(STACK))
	$(if $^,,$(error STACK is embedded or compose, not $(STACK)))

demo-embedded: build
	$(TOOLYARD) demo $(ENV_FILE)

demo-compose:
	scripts/demo-compose.sh

up:
	docker compose up --detach --build --wait

down:
	docker compose down

build:
	cargo build --locked --workspace

# In one run, since the tests' dependencies add features, for which cargo would compile crates again.
build-tests:
	cargo build --locked --workspace --bins --tests

# What both the suites and the static checks install, so that .ci/run can run the two at once.
test-tools: tests/browser/node_modules
	scripts/with-clients.sh true

test: build-tests
	$(WITH_MODEL) cargo test --locked --workspace

test-all: test-suites static-checks

test-suites: test test-neo4j test-postgres test-release-servers test-clients test-terminal \
	test-browser test-full-disk test-multilingual test-gitea check-chart

static-checks: check-release lint check-compose

lint: tests/browser/node_modules
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	scripts/lint-scripts.sh
	npm run --silent --prefix tests/browser lint

test-neo4j: build-tests
	$(WITH_MODEL) scripts/with-neo4j.sh $(IGNORED_TESTS) neo4j --test-threads 1

test-postgres: build-tests
	$(WITH_MODEL) scripts/with-postgres.sh $(IGNORED_TESTS) postgres --test-threads 1

test-release-servers: build-tests
	$(WITH_MODEL) scripts/with-postgres.sh env NEO4J_RESTORE=tests/releases/0.1/data/neo4j.tar.gz \
		scripts/with-neo4j.sh $(IGNORED_TESTS) released_servers

test-clients: build-tests
	$(WITH_MODEL) scripts/with-clients.sh $(IGNORED_TESTS) third_party

test-gitea: build-tests
	$(WITH_MODEL) scripts/with-gitea.sh $(IGNORED_TESTS) gitea

test-terminal: build-tests
	$(WITH_MODEL) $(IGNORED_TESTS) tmux

test-multilingual: build-tests
	$(TOOLYARD) model fetch ibm-granite/granite-embedding-107m-multilingual
	$(WITH_MODEL) $(IGNORED_TESTS) multilingual

test-full-disk: build-tests
	$(WITH_MODEL) scripts/with-small-disk.sh $(IGNORED_TESTS) full_disk --test-threads 1

check-release:
	scripts/with-semver-checks.sh python3 -B scripts/check_release.py

check-compose:
	scripts/check-compose.sh

check-chart:
	scripts/check-chart.sh

test-compose: build
	$(WITH_MODEL) scripts/with-compose.sh $(TOOLYARD) python3 -B tests/compose $(TEST_FLAGS)

dist:
	scripts/dist.sh

test-browser: build-tests tests/browser/node_modules
	$(WITH_PROGRAM) scripts/with-gitea.sh $(BROWSER_SCRIPT) test

screenshots: build tests/browser/node_modules
	$(WITH_PROGRAM) $(BROWSER_SCRIPT) screenshots "$(abspath $(TARGET))/screenshots"

tests/browser/node_modules: tests/browser/package-lock.json
	npm ci --prefix tests/browser --no-audit --no-fund --ignore-scripts --loglevel error

eval: build
	$(if $(DATA),,$(error name a folder of labelled sets, as in: make eval DATA=path))
	$(WITH_MODEL) python3 -B scripts/eval/questions.py $(TOOLYARD) "$(DATA)"
	$(WITH_MODEL) python3 -B scripts/eval/documents.py $(TOOLYARD) "$(DATA)" $(EVAL_FLAGS)
	$(WITH_MODEL) python3 -B scripts/eval/tools.py $(TOOLYARD) "$(DATA)"

bench:
	cargo build --locked --profile packaged --package toolyard --package toolyard-bench
	TOOLYARD_MODEL_DIR="$$($(TARGET)/packaged/toolyard model fetch)" \
		scripts/bench.sh $(TARGET)/packaged $(if $(DATA),--data "$(DATA)") $(BENCH_FLAGS)
