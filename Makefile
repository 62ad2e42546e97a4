PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable

BENCHMARKS = quality experiments spectra honesty effects design studies engine shapes learners searches reading cluster slots interfaces

# The quick tests start no server. Those of the API's schema and of another CPU take long.
QUICK = shared tests/unit --ignore tests/unit/store --ignore tests/unit/api/test_openapi.py \
	--deselect tests/unit/forest/test_exactness.py::test_a_plainer_cpu_gives_the_same_bits
PYTEST = $(BIN)/pytest --dist worksteal --quiet

# The tests start hundreds of processes. The first to import a module caches its bytecode for all.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo check test lint tools compiled bench soak

demo: $(VENV)/.product
	$(BIN)/consift demo

check:
	$(MAKE) --no-print-directory --jobs 2 lint compiled
	$(PYTEST) --numprocesses 2 $(QUICK)

# Tests of servers spend much of their time waiting, so three fill two cores.
test:
	$(MAKE) --no-print-directory --jobs 3 tools lint compiled
	$(PYTEST) --numprocesses 3

tools:
	bash .ci/install-tools

compiled: $(VENV)/.development
	$(BIN)/python -c "from consift.models.kernels import warm_up; warm_up()"

lint: $(VENV)/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# DATA is a folder of the public tables; see docs/benchmarks.md.
bench: $(VENV)/.development tools
	$(INSTALL) ".[test,bench]"
	for name in $(BENCHMARKS); do \
		$(BIN)/python -m benchmarks.$$name $(if $(DATA),--data $(DATA)) || exit; \
	done
ifeq ($(shell uname -m),x86_64)
	@echo; echo "Without AVX-512:"
	NUMBA_CPU_NAME=x86-64-v3 NUMBA_CPU_FEATURES= $(BIN)/python -m benchmarks.engine \
		--only forest jobs --paper-repeats 1 $(if $(DATA),--data $(DATA))
endif

soak: $(VENV)/.development tools
	$(BIN)/pytest -s tests/soak/random_faults.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

$(VENV)/.development: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[test]"
	touch $@ $(VENV)/.product
