PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
# PyPI's torch for Linux brings 2.7 GB of CUDA. This takes PyTorch's own CPU build first, with the
# pip and the constraints that it is given. Where that cannot be had, it gives up within seconds.
CPU_TORCH = $(1) install -q --no-deps --retries 0 --timeout 5 -c $(2) torch \
	--index-url https://download.pytorch.org/whl/cpu 2> /dev/null \
	|| echo "PyTorch's CPU build is not to be had here, so pip takes its usual one"

.PHONY: demo test lint bench bench-speed survey studies model install-check floors setup clean

demo: $(READY)
	$(BIN)/hertzforge demo

test: $(READY)
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist worksteal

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

# Rewrites docs/speed-figures.md. It takes about half an hour on two cores, and resumes.
bench-speed: $(READY)
	$(BIN)/python -m hertzforge.scripts.bench.speed

# Builds a hundred seeded specs, and fails if under 85 build, one crashes or a refusal has no suggestion.
survey: $(READY)
	$(BIN)/python -m hertzforge.scripts.bench.survey

# Redraws the two papers' figures in docs/. It takes about 50 minutes on two cores, and resumes.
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
		$(call CPU_TORCH,$$way/bin/pip,"$(CURDIR)/constraints.txt"); \
		$$way/bin/pip install -q -c "$(CURDIR)/constraints.txt" "$$what"; \
		$$way/bin/hertzforge demo -o demo-$$way; \
	done

# Installs the oldest release that pyproject.toml allows of each dependency, and tests with those.
floors:
	$(PYTHON) -m venv --clear build/floors
	sed -n '/^dependencies/,/^]/s/^ *"\(.*\)>=\([0-9.]*\).*/\1==\2.*/p' pyproject.toml > build/floors.txt
	$(call CPU_TORCH,build/floors/bin/pip,build/floors.txt)
	build/floors/bin/pip install -q -c build/floors.txt . pytest hypothesis sigmf
	build/floors/bin/hertzforge demo -o build/floors/demo
	build/floors/bin/pytest -q tests/model/recordings tests/model/spec tests/scripts/commands/test_run.py

# Trains the shipped IQ-ResNet again. It takes about 40 minutes on one core, and resumes.
model: $(READY)
	$(BIN)/python -m hertzforge.model.carrier.resnet.training.general build/checkpoints

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(call CPU_TORCH,$(BIN)/pip,constraints.txt)
	$(BIN)/pip install -c constraints.txt -e ".[dev]"
	touch $@

clean:
	rm -rf .venv build *.egg-info
