PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: demo test lint bench studies model install-check setup clean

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

# Rewrites docs/figures.md and its plots. It takes about an hour on two cores, and resumes.
bench: $(READY)
	$(BIN)/pip install -c constraints.txt -e ".[peers]"
	$(BIN)/python -m hertzforge.scripts.bench

# Redraws the two papers' figures in docs/. It takes about 40 minutes on two cores, and resumes.
studies: $(READY)
	for kind in tone cfo; do \
		$(BIN)/hertzforge study $$kind -o build/study-$$kind && mkdir -p docs/$$kind && \
		cp build/study-$$kind/*.png build/study-$$kind/*.csv docs/$$kind/ || exit; done

# Installs the last commit from a wheel and from git, each outside the checkout, and runs the demo.
install-check:
	set -e; away=$$(mktemp -d); trap 'rm -rf "$$away"' EXIT; cd "$$away"; \
	git clone -q "$(CURDIR)" clone; \
	for way in wheel git; do \
		$(PYTHON) -m venv $$way; \
		what="git+file://$$away/clone"; \
		if [ $$way = wheel ]; then \
			wheel/bin/pip wheel -q --no-deps ./clone; what=$$(echo *.whl); fi; \
		$$way/bin/pip install -q -c "$(CURDIR)/constraints.txt" "$$what"; \
		$$way/bin/hertzforge demo -o demo-$$way; \
	done

# Trains the shipped IQ-ResNet again. It takes about an hour on one core, and resumes.
model: $(READY)
	$(BIN)/python -m hertzforge.model.carrier.resnet.training.general build/checkpoints

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -c constraints.txt -e ".[dev]"
	touch $@

clean:
	rm -rf .venv build *.egg-info
