# Each target sets up all that it needs. `make PYTHON=python3.13 VENV=.venv-3.13 test` picks another Python.
PYTHON ?= $(if $(filter Windows_NT,$(OS)),python,python3)
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: study test lint bench validation reference constraints

study: $(VENV)/has-base
	$(BIN)/qenc run configs/mnist36.yaml
	$(BIN)/qenc report results/mnist36

test: $(VENV)/has-dev
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist worksteal

lint: $(VENV)/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Without its dependencies' bounds, which would hold back packages that qenc itself uses.
QSIM := qsimcirq==0.22.1 cirq-core==1.7.0 absl-py==2.5.1 duet==0.2.9 mpmath==1.3.0 sympy==1.14.0 tqdm==4.70.2

# PARTS may name some of: engine wide largest models learning commands sweeps memory estimates statistics choosing
bench: $(VENV)/has-bench
	$(BIN)/python -m pip install -q --no-deps $(QSIM)
	$(BIN)/python -m benchmarks $(PARTS)

validation: $(VENV)/has-base
	$(BIN)/python -m benchmarks.machines

reference: study
	$(BIN)/python tests/update_reference.py

constraints: $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install -q uv
	$(BIN)/uv pip compile -q pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate -o constraints.txt

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-%: pyproject.toml constraints.txt | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install -q -c constraints.txt -e ".$(if $(filter base,$*),,[$*])"
	$(BIN)/python -c "open('$@', 'w').close()"
