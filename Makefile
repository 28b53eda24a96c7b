PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
DEMO := runs/demo-$(shell date +%Y%m%d-%H%M%S)

.PHONY: setup demo test lint types test-release bench clean

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	@echo 'Installing into .venv; the first time takes a few minutes.'
	$(BIN)/python -m pip install -qq --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: $(READY)
	$(BIN)/slipangle train racing --minutes 3 --out $(DEMO)
	$(BIN)/slipangle eval racing --policy $(DEMO)
	$(BIN)/slipangle watch racing --policy $(DEMO) --video $(DEMO)/lap.mp4

# The kernels compile once, before the workers start; the workers load them from the cache.
test: lint types
	$(BIN)/python tests/warm_cache.py
	$(BIN)/pytest --numprocesses 2

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy does not follow setuptools' package-dir, so it reads a tree of links in the installed shape.
types: $(READY)
	rm -rf build/typed && mkdir -p build/typed/slipangle
	@ln -s $(abspath $(wildcard app/*.py) app/py.typed physics envs agents) build/typed/slipangle
	$(BIN)/mypy

test-release: test
	$(BIN)/pytest -m release

bench: $(READY)
	$(BIN)/python benchmarks/speed.py

clean:
	rm -rf build dist *.egg-info .mypy_cache .ruff_cache .pytest_cache .hypothesis
