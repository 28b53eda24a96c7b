PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
RAY := build/ray
DEMO := runs/demo-$(shell date +%Y%m%d-%H%M%S)

.PHONY: setup demo docs test kernels lint types test-release test-ray bench bench-release soak clean

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	@echo 'Installing into .venv; the first time takes a few minutes.'
	$(BIN)/python -m pip install -qq --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: $(READY)
	$(BIN)/slipangle train Racing-v1 --minutes 3 --out $(DEMO)
	$(BIN)/slipangle eval Racing-v1 --policy $(DEMO)
	$(BIN)/slipangle watch Racing-v1 --policy $(DEMO) --video $(DEMO)/lap.mp4

docs: $(READY)
	$(BIN)/python docs/tools/make_reference.py
	$(BIN)/mkdocs build

# Many tests start Python anew, which is slow without bytecode; and each worker has one core.
test test-release: export PYTHONDONTWRITEBYTECODE =
test test-release: export OMP_NUM_THREADS = 1

test: $(READY)
	$(MAKE) --no-print-directory --jobs 2 kernels lint types
	$(BIN)/pytest --numprocesses 2 --dist worksteal --durations 10

# They compile once, before the tests' workers start; the workers load them from the cache.
kernels: $(READY)
	$(BIN)/python tests/warm_cache.py

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy does not follow setuptools' package-dir, so it reads a tree of links in the installed shape.
types: $(READY)
	rm -rf build/typed && mkdir -p build/typed/slipangle
	@ln -s $(abspath $(filter-out %__pycache__,$(wildcard app/*)) physics envs agents) build/typed/slipangle
	$(BIN)/mypy

test-release: test
	$(BIN)/pytest -m release

# RLlib pins an older Gymnasium, so it has an environment of its own.
$(RAY)/installed: pyproject.toml constraints.txt examples/constraints.txt
	test -x $(RAY)/bin/python || $(PYTHON) -m venv $(RAY)
	grep -v '^gymnasium==' constraints.txt | cat - examples/constraints.txt > $(RAY)/constraints.txt
	$(RAY)/bin/python -m pip install -qq --constraint $(RAY)/constraints.txt --editable '.[ray]'
	touch $@

test-ray: $(READY) $(RAY)/installed
	$(BIN)/pytest -m ray -rs tests/examples

bench: $(READY)
	$(BIN)/python benchmarks/speed.py $(ARGS)

bench-release: $(READY)
	$(BIN)/python benchmarks/against_release.py $(ARGS)

soak: $(READY)
	$(BIN)/python benchmarks/soak.py $(ARGS)

clean:
	rm -rf build dist *.egg-info .mypy_cache .ruff_cache .pytest_cache .hypothesis
