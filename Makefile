PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready

.PHONY: train test lint wheel-check bench results pretrained

train: $(READY)
	$(BIN)/python train.py $(ARGS)

test: $(READY)
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

wheel-check: $(READY)
	$(BIN)/python .ci/check_install.py $(ARGS)

bench: .venv-bench/.ready
	.venv-bench/bin/python -m benchmarks $(ARGS)

results: $(READY)
	$(BIN)/coop sweep studies/results.toml
	$(BIN)/python -m studies.regret
	$(BIN)/python -m studies.strangers
	$(BIN)/python -m studies.publish

pretrained: $(READY)
	$(BIN)/python -m studies.pretrain $(ARGS)

$(READY): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[train,cluster,dev]"
	touch $@

.venv-bench/.ready: pyproject.toml constraints.txt benchmarks/peers.txt
	test -x .venv-bench/bin/python || $(PYTHON) -m venv .venv-bench
	.venv-bench/bin/python -m pip install --quiet -c constraints.txt -e ".[train,cluster]" -r benchmarks/peers.txt
	touch $@
