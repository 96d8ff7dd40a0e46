PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: demo test lint bench model setup clean

demo: $(READY)
	$(BIN)/hertzforge demo

test: $(READY)
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2

# mypy needs the five folders under their installed name.
lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p build/lint/hertzforge
	for folder in hdl model scripts synth verif; do \
		ln -sfn ../../../$$folder build/lint/hertzforge/$$folder; done
	cd build/lint && ../../$(BIN)/mypy --config-file ../../pyproject.toml -p hertzforge
	$(BIN)/lint-imports

# Rewrites docs/figures.md and its plots. It takes about 25 minutes on two cores, and resumes.
bench: $(READY)
	$(BIN)/pip install -c constraints.txt -e ".[peers]"
	$(BIN)/python -m hertzforge.scripts.bench

# Trains the shipped IQ-ResNet again. It takes about an hour on one core, and resumes.
model: $(READY)
	$(BIN)/python -m hertzforge.model.training.general build/checkpoints

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -c constraints.txt -e ".[dev]"
	touch $@

clean:
	rm -rf .venv build *.egg-info
