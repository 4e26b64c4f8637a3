# Each target makes its own virtual environment under .venvs/.
PYTHON ?= python3
BIN := $(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: run test bench

run: .venvs/run/ready
	.venvs/run/$(BIN)/python lab_rbm/rbm.py
	.venvs/run/$(BIN)/python lab_rica/run_soft_ica.py

test: .venvs/test/ready
	.venvs/test/$(BIN)/python -m ruff check .
	.venvs/test/$(BIN)/python -m ruff format --check .
	.venvs/test/$(BIN)/python -m mypy
	.venvs/test/$(BIN)/python -m pytest -q -n 2 --timeout 300

bench: .venvs/bench/ready
	.venvs/bench/$(BIN)/python -m benchmarks $(if $(LONG),--long)

.venvs/test/ready: tests/requirements.txt
.venvs/bench/ready: benchmarks/requirements.txt

.venvs/%/ready: requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/$(BIN)/python -m pip install --quiet $(addprefix -r ,$^)
	touch $@
