# PYTHON= chooses the interpreter. TORCH_INDEX= names another index that has torch's CPU build or,
# left empty, takes PyPI's build for GPUs.
SET_UP_FLAGS := $(if $(PYTHON),--this-python)
ifneq ($(origin TORCH_INDEX),undefined)
SET_UP_FLAGS += --torch-index="$(TORCH_INDEX)"
endif
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
SET_UP := $(PYTHON) .ci/set_up.py $(SET_UP_FLAGS)
# Without stored byte code, each interpreter that a test starts would compile the packages again.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal
STACK_TESTS := tests/stacks tests/agents/store/migrations/test_pickles.py

.PHONY: always train test test-all test-slow test-gpu test-stacks lint wheel-check bench bench-gpu results partners leaderboard entry listener strangers adaptive pretrained optimum lookahead

train: $(READY)
	$(BIN)/python train.py $(ARGS)

test: $(READY)
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: $(READY)
	$(PYTEST) -m slow $(ARGS)

test-all: $(READY)
	$(PYTEST) $(ARGS)

# `make test-all` skips these without a GPU. Here they fail.
test-gpu: .venv-gpu/.ready
	.venv-gpu/bin/python -m pytest --gpu -k cuda $(ARGS)
	.venv-gpu/bin/python -m pip install --quiet -c constraints.txt "jax[cuda13]" torchrl
	XLA_PYTHON_CLIENT_PREALLOCATE=false .venv-gpu/bin/python -m pytest --gpu -k cuda tests/stacks/test_jax_gpu.py tests/stacks/test_torchrl.py

# The adapters and examples that need other libraries, in an environment of their own. BenchMARL needs
# an older TorchRL, so the second run has that.
test-stacks: .venv-stacks/.ready
	.venv-stacks/bin/python -m pytest $(STACK_TESTS) -k "(stacks or jax or torchrl) and not benchmarl" $(ARGS)
	PYTHONPATH=.venv-stacks/older .venv-stacks/bin/python -m pytest $(STACK_TESTS) -k "torchrl or benchmarl"

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

wheel-check: $(READY)
	$(BIN)/python .ci/check_install.py $(ARGS)

bench-gpu: .venv-gpu/.ready
	.venv-gpu/bin/python -m pip install --quiet -c constraints.txt -r benchmarks/gpu-peers.txt
	.venv-gpu/bin/python -m benchmarks.gpu $(ARGS)

bench: .venv-bench/.ready
	.venv-bench/bin/python -m benchmarks $(ARGS)

results: $(READY)
	$(BIN)/python -m published.archives results defaults learners
	$(BIN)/python -m published.regret
	$(BIN)/python -m published.exam
	$(BIN)/python -m published.publish

partners: $(READY)
	$(BIN)/python -m published.partners $(ARGS)

strangers: $(READY)
	$(BIN)/python -m published.archives strangers-leader strangers-silent
	$(BIN)/python -m published.partners.publish

adaptive: $(READY)
	for step in build measure publish animation; do $(BIN)/python -m published.adaptive.$$step || exit; done
	$(BIN)/python -m published.listener.publish

leaderboard: $(READY)
	$(BIN)/python -m published.leaderboard
	$(BIN)/python -m published.listener.publish

entry: $(READY)
	$(BIN)/python -m published.entry $(ARGS)

listener: $(READY)
	for step in listener.train listener.measure leaderboard listener.publish; do $(BIN)/python -m published.$$step || exit; done

optimum: $(READY)
	$(BIN)/python -m published.optimum $(ARGS)

lookahead: $(READY)
	$(BIN)/python -m published.lookahead $(ARGS)

pretrained: $(READY)
	$(BIN)/python -m published.pretrain $(ARGS)

# These run every time, to notice a broken environment, but install only what is out of date.
$(READY): always
	@$(SET_UP) $(VENV) train,cluster,web,dev

.venv-stacks/.ready: always
	@$(SET_UP) .venv-stacks train,jax,dev --requirements tests/stacks/requirements.txt
	.venv-stacks/bin/python -m pip install --quiet --no-deps -r tests/stacks/no-deps.txt
	.venv-stacks/bin/python -m pip install --quiet --no-deps --upgrade --target .venv-stacks/older -r tests/stacks/older.txt

.venv-gpu/.ready: always
	@$(SET_UP) .venv-gpu train,cluster,web,cuda,dev --torch-index=""

.venv-bench/.ready: always
	@$(SET_UP) .venv-bench train,cluster,web --requirements benchmarks/peers.txt
	.venv-bench/bin/python -m pip install --quiet --no-deps -r benchmarks/no-deps.txt
