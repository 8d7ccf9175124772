PYTHON ?= python3
BIN := .venv/bin
# With a mirror every dataset must be there. Without one, those that cannot be downloaded are skipped.
RUN := $(BIN)/mlrun run $(if $(MLRUN_MIRROR),,--skip-unavailable)
COMPARE := $(BIN)/python -m benchmarks.published
SIDE_RUNS := sweep variants longer-tuning tuned-by-loss reference dlcl discovery-random harder rivals standard-splits

.PHONY: install demo test lint bench reproduce reproduce-full

install: .venv/installed

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# Without the pinned versions, some of which have no wheels for older Macs.
.venv/demo: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --prefer-binary --editable '.[demo]'
	touch $@

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --prefer-binary --constraint constraints.txt --editable '.[demo,formats,dask,embed,skmultilearn,dev]'
	touch $@ .venv/demo

demo: .venv/demo
	$(BIN)/mlrun run configs/demo.yaml

test: install
	$(BIN)/pytest --numprocesses auto

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# scikit-multilearn-ng has the import name of scikit-multilearn, so it gets an environment of its own.
.venv-peer/installed: constraints.txt
	$(PYTHON) -m venv .venv-peer
	.venv-peer/bin/pip install --quiet --constraint constraints.txt scikit-multilearn-ng==0.0.8
	touch $@

bench: install .venv-peer/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[bench]'
	$(BIN)/python -m benchmarks $(PARTS)

reproduce: install
	$(RUN) configs/small.yaml --fresh
	$(RUN) configs/small-partial.yaml --fresh
	$(RUN) configs/small-particle.yaml --fresh
	$(COMPARE) results/small results/paper results/small-partial results/partial results/small-particle results/partial/particle

.venv/rivals: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[rivals]'
	touch $@

reproduce-full: .venv/rivals
	set -e; for name in paper partial particle $(SIDE_RUNS); do $(RUN) configs/$$name.yaml; done
	$(COMPARE) results/paper-rerun results/paper results/partial-rerun results/partial results/particle results/partial/particle
	set -e; for name in $(SIDE_RUNS); do $(COMPARE) results/$$name results/paper/$$name; done
