PYTHON ?= python3
BIN := .venv/bin
BENCH := $(BIN)/python -m bench
UNTIMED := $(addprefix bench-,kth queueing placement parts topology bursty faster)

.PHONY: demo test lint bench $(UNTIMED) soak histories fuzz e2e-images e2e-kind e2e-kind-offline manifests constraints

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

# About an hour and a half, on a machine that does nothing else. What is timed runs alone, and the rest in pairs.
bench: .venv/ready
	$(MAKE) --jobs=2 --output-sync $(UNTIMED)
	$(BENCH).throughput --rounds 5
	$(BENCH).teams --only throughput
	$(BENCH).devices --rounds 3
	$(BENCH).calendar --rounds 1
	for name in deep commands filter hostile scale steps gang reaction failover; do $(BENCH).$$name || exit; done

bench-kth bench-parts bench-bursty bench-faster: bench-%:
	$(BENCH).teams --only $*

bench-queueing bench-topology: bench-%:
	$(BENCH).$*

# These share a target so that one control plane runs at a time.
bench-placement:
	$(BENCH).packing --lists default multigpu40 cpu200 gpuspec33
	$(BENCH).packing --schedulers berth --claims
	$(BENCH).drain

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
