PYTHON ?= python3
BIN := .venv/bin
PYTEST := -q -n auto --maxprocesses 4 --dist loadfile

.PHONY: demo test test-installed test-oldest lint docs benchmark

demo: .venv/.ogive
	mkdir -p out
	$(BIN)/ogive forecast examples/co2.csv --y co2 --horizon 10y --plot out/co2.png --output out/co2.csv

test: .venv/.test
	OMP_NUM_THREADS=1 $(BIN)/pytest $(PYTEST)

# SOURCE is a wheel or a URL; by default, a wheel is built. EXTRAS=1 also installs and tries every extra.
test-installed: .venv/.ogive
	$(BIN)/python .ci/installed.py $(SOURCE) $(if $(EXTRAS),--extras)

# The tests again, with each dependency at the lower bound in pyproject.toml.
test-oldest: .venv/.ogive
	$(PYTHON) -m venv out/oldest
	grep -oE '[a-z0-9-]+>=[0-9.]+' pyproject.toml | sed 's/>=/==/' > out/oldest/versions.txt
	$(BIN)/pip --python out/oldest install --quiet --constraint out/oldest/versions.txt --editable . --group test
	OMP_NUM_THREADS=1 out/oldest/bin/pytest $(PYTEST)

lint: .venv/.lint .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The site, in out/site. It runs the gallery, and any warning is an error.
docs: .venv/.docs
	rm -rf out/site docs/generated
	OMP_NUM_THREADS=1 $(BIN)/sphinx-build --quiet --fail-on-warning docs out/site

# make benchmark [NAME=series] [DATA=folder]: docs/performance.md lists the benchmarks and their data.
NAME ?= dense
benchmark: .venv/.peers
	$(BIN)/python -m benchmarks.$(NAME) $(if $(DATA),--data "$(DATA)")

.venv/.ogive: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "pip>=25.1"
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.test .venv/.lint .venv/.docs .venv/.peers: .venv/.%: .venv/.ogive
	$(BIN)/pip install --quiet --group $*
	touch $@
