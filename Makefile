# Each target sets up what it needs, in .venv. Needs Python 3.11 or later.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
# The pair that the shipped weights and the tests were run with.
TORCH ?= torch==2.14.1 torchvision==0.29.1
NODE_CLIENT := examples/node

.PHONY: demo test proofs lint format packages versions setup

demo: $(VENV)/.installed ## Restore a face through a real server. VIDEO=clip.mp4 uses your own. No PyTorch.
	$(BIN)/unvisor demo $(if $(VIDEO),--video "$(VIDEO)") $(if $(OUT),--out "$(OUT)")

test: setup ## A test whose program (Redis, Prometheus, Helm...) is missing skips and says so; .ci/run installs them all.
	@# Where PYTHONDONTWRITEBYTECODE is set, each process that a test starts would compile the sources again.
	@$(BIN)/python -m compileall -q client/unvisor_client models service
	PATH="$(abspath $(BIN)):$(abspath build/tools/bin):$$PATH" $(BIN)/python -m pytest $(ARGS)

proofs: ## The fault and recovery tests at their full size, with their figures.
	PROOFS=full $(MAKE) test ARGS="-s tests/proofs"

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint
	$(BIN)/buf breaking --against '.git#ref=$(API_BASE)'
	$(BIN)/python proto/generate.py --check

format: $(VENV)/.installed-dev
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

packages: ## Install the wheel and the git checkout as a user would, and check the size and the demo of each.
	PYTHON=$(PYTHON) bash .ci/packages

versions: ## Run the demo and some tests with the oldest dependencies allowed, and on the newest Python with the newest.
	PYTHON=$(PYTHON) bash .ci/versions

setup: $(VENV)/.installed-dev $(if $(shell command -v npm),$(NODE_CLIENT)/node_modules)

# The API must stay compatible with the last release or, until there is one, with its own previous revision.
API_BASE ?= $(shell git describe --tags --abbrev=0 2>/dev/null || git log -2 --format=%H -- proto/unvisor | tail -n 1)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	@echo "Installing unvisor into $(VENV)"
	$(PIP) --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	@echo "Installing unvisor, PyTorch and the test tools into $(VENV)"
	$(PIP) --editable '.[train,dev]' $(TORCH)
	@touch $@ $(VENV)/.installed

$(NODE_CLIENT)/node_modules: $(NODE_CLIENT)/package-lock.json
	npm ci --prefix $(NODE_CLIENT) --no-audit --no-fund
	@touch $@
