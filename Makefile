# The usual jobs, each with its own set-up. CMake does the building.

BUILD ?= build
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CMAKE_FLAGS ?=
# For `make bench`: a folder of cases, options for bench/compare.py, and where the other engines are installed.
CASES ?= ../shared/corpus/nets
BENCH_FLAGS ?=
PEERS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/thaw/bench/venv

configure = cmake -S . -B $(BUILD) --log-level=WARNING $(if $(wildcard $(BUILD)/CMakeCache.txt),,-G Ninja) $(CMAKE_FLAGS)

.PHONY: build demo test lint docs clean everything bench microbench test-aarch64
.NOTPARALLEL:

# Leaves the command at build/thaw.
build:
	@scripts/install-packages build
	$(configure) $(if $(wildcard $(BUILD)/CMakeCache.txt),,-DTHAW_TESTS=OFF)
	cmake --build $(BUILD) --target thaw_command

demo: build
	$(BUILD)/thaw run examples/upscale/upscale.pb examples/upscale/astronaut.png --save $(BUILD)/upscaled.png
	@echo "$(BUILD)/upscaled.png is examples/upscale/astronaut.png at twice the size."

everything:
	@scripts/install-packages build test
	$(configure) -DTHAW_TESTS=ON
	cmake --build $(BUILD)

test: everything
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure

lint: everything
	@scripts/install-packages lint
	scripts/lint $(BUILD)

test-aarch64:
	@scripts/install-packages build aarch64
	scripts/test-aarch64 $(BUILD)/aarch64

bench: build
	@scripts/install-packages bench
	[ -x $(PEERS)/bin/pip ] || /usr/bin/python3 -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --disable-pip-version-check --requirement bench/requirements.txt
	PYTHONPATH=tests/conformance $(PEERS)/bin/python bench/compare.py $(CASES) --thaw $(BUILD)/thaw $(BENCH_FLAGS)

microbench: everything
	cmake --build $(BUILD) --target microbench
	$(BUILD)/bench/microbench

# The pages that are written from the code.
docs: everything
	$(BUILD)/tests/list_ops > docs/ops.md

clean:
	rm -rf $(BUILD)
