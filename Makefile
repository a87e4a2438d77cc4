PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
MEASURE := $(BIN)/python -m benchmarks
SCORE := OMP_WAIT_POLICY=PASSIVE $(MEASURE)

.PHONY: run setup test lint benchmark validate

run: setup
	$(BIN)/peakscope

setup: .venv/.ready

.venv/.ready: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt -e .
	$(BIN)/peakscope compile
	touch $@

test: .venv/.ready-to-test
	OMP_NUM_THREADS=1 NUMBA_NUM_THREADS=1 $(BIN)/python -m pytest -m "not slow" -n 2 --dist loadfile --durations=10

lint: .venv/.ready-to-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.ready-to-test: .venv/.ready requirements-dev.txt
	$(BIN)/python -m pip install --quiet -r requirements.txt -r requirements-dev.txt
	touch $@

# SCORE can share the computer; MEASURE takes times, and needs it to itself.
benchmark: .venv/.ready-to-test .venv-peers/.ready
	$(SCORE).accuracy
	$(SCORE).simulations
	$(SCORE).tuning ablations
	$(SCORE).annotation
	$(SCORE).accuracy --presets
	$(MEASURE).speed
	$(MEASURE).million
	$(MEASURE).features
	$(MEASURE).browser
	$(MEASURE).clicks
	$(MEASURE).clicks million

validate: .venv/.ready-to-test .venv-peers/.ready
	$(SCORE).explore
	$(SCORE).tuning advice
	$(MEASURE).conditions
	$(MEASURE).regulation
	$(MEASURE).fragments

.venv-peers/.ready: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .venv-peers
	$(subst .venv,.venv-peers,$(BIN))/python -m pip install --quiet -r $<
	touch $@
