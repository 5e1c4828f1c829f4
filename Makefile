PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmark

demo: .venv/.ogive
	mkdir -p out
	$(BIN)/ogive forecast examples/co2.csv --y co2 --horizon 10y --plot out/co2.png --output out/co2.csv

test: .venv/.test
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

lint: .venv/.lint .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# make benchmark DATA=folder [NAME=series]: docs/performance.md lists the benchmarks and their data.
NAME ?= dense
benchmark: .venv/.peers
	$(BIN)/python -m benchmarks.$(NAME) --data "$(DATA)"

.venv/.ogive: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "pip>=25.1"
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.test .venv/.lint .venv/.peers: .venv/.%: .venv/.ogive
	$(BIN)/pip install --quiet --group $*
	touch $@
