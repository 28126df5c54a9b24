PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench soak histories fuzz e2e-images e2e-kind e2e-kind-offline manifests constraints

demo: .venv/ready
	$(BIN)/berth demo

# The tests start Berth hundreds of times, and Python may have been told to keep no bytecode.
test: .venv/ready
	$(BIN)/python -m compileall -q extender
	$(BIN)/pytest -n 4 --dist loadfile --no-loadscope-reorder

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Two to three hours, on a machine that does nothing else.
bench: .venv/ready
	$(BIN)/python -m bench.packing --lists default multigpu40 cpu200 gpuspec33
	$(BIN)/python -m bench.packing --schedulers berth --claims
	for name in throughput deep commands filter hostile scale devices steps queueing teams topology gang drain reaction calendar failover; do $(BIN)/python -m bench.$$name || exit; done

# About an hour.
soak: .venv/ready
	GOGC=400 $(BIN)/python -m e2e.soak

histories: .venv/ready
	$(BIN)/python -m tests.histories

fuzz: .venv/ready
	$(BIN)/pip install --quiet atheris
	$(BIN)/python -m tests.fuzz -max_total_time=120 -timeout=2 -rss_limit_mb=1024 -max_len=256 -artifact_prefix=.venv/

# These three need a Docker engine. See docs/kind.md.
e2e-images: .venv/ready
	$(BIN)/pytest e2e/kind/test_images.py --offline

e2e-kind: .venv/ready
	$(BIN)/pytest e2e/kind --ignore e2e/kind/test_images.py

e2e-kind-offline: .venv/ready
	$(BIN)/pytest e2e/kind --ignore e2e/kind/test_images.py --offline

# Rewrites the files that are derived from the CRDs, the scheduler's configuration and the chart.
manifests: .venv/ready
	$(BIN)/python -m e2e.derived

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[sandbox,dev]'
	touch $@

# Pins whatever is installed in .venv.
constraints:
	$(BIN)/pip freeze --exclude-editable --exclude atheris > constraints.txt
