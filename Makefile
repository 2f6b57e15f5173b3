PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses auto --dist worksteal -rs
SCHEMA := node_modules/@octokit/graphql-schema/schema.json
ON_NTFY := tests/extensions/test_ntfy.py
IN_BROWSER := tests/dashboard/browser
EXAMPLES := tests/test_examples.py tests/cli/test_demo.py
AGENTS := tests/agents/node_modules/.bin

# Or every process that a test or a benchmark starts would compile loopx again.
unexport PYTHONDONTWRITEBYTECODE

BENCHMARKS := hot_commands scale taskwarrior commit_rate locks rebuild year heartbeat phone landing real_project whole_job sandbox mcp_calls dashboard night

.PHONY: demo test test-agents test-browser test-examples test-forges test-phone test-postgres lint bench soak fuzz

demo: .venv/installed
	$(BIN)/loopx demo

test: .venv/installed $(SCHEMA)
	$(PYTEST) $(addprefix --ignore=,$(IN_BROWSER) $(ON_NTFY) $(EXAMPLES) tests/forges tests/agents)

# In one process, so that they share one Chromium.
test-browser: .venv/installed
	$(BIN)/pytest -rs $(IN_BROWSER)

test-agents: .venv/installed $(AGENTS)
	$(PYTEST) tests/agents

test-examples: .venv/installed $(SCHEMA)
	$(PYTEST) $(EXAMPLES)

test-forges: .venv/installed $(SCHEMA)
	$(PYTEST) tests/forges

test-phone: .venv/installed
	$(PYTEST) $(ON_NTFY)

# `make test` runs the store's tests on both back ends, and the rules on files.
test-postgres: .venv/installed
	$(PYTEST) --store postgres tests/kernel/*/ tests/git tests/runner tests/views/test_context.py

soak: .venv/installed
	PYTHONPATH=tests $(BIN)/python -m simulation --operations 1000000

FUZZ_SCALE ?= 20
fuzz: .venv/installed
	FUZZ_SCALE=$(FUZZ_SCALE) $(PYTEST) tests/fuzz tests/importers/test_import_fuzz.py

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed
	$(BIN)/python -m compileall -q loopx state domain_packs capabilities  # as installing a wheel does
	missed=0; for name in $(BENCHMARKS); do $(BIN)/python benchmarks/$$name.py || missed=1; done; \
		exit $$missed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check \
		--constraint constraints.txt --editable '.[dev]'
	touch $@

# It installs the OpenAPI description too. Without them, the tests against the fake GitHub
# are skipped or, where CI=true, fail.
$(SCHEMA): package.json
	-npm install --no-package-lock --ignore-scripts --no-audit --no-fund --silent && touch $@

# About 1.2 GB. The install scripts of these two only link the binary for this machine into place.
$(AGENTS): tests/agents/package.json
	cd tests/agents && npm install --no-package-lock --ignore-scripts --no-audit --no-fund --silent \
		&& npm rebuild --silent @anthropic-ai/claude-code opencode-ai
	touch $@
