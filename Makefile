# The usual jobs, each with its own set-up. CMake does the building.

BUILD ?= build
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CMAKE_FLAGS ?=

configure = cmake -S . -B $(BUILD) --log-level=WARNING $(if $(wildcard $(BUILD)/CMakeCache.txt),,-G Ninja) $(CMAKE_FLAGS)

.PHONY: build demo test lint clean everything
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

clean:
	rm -rf $(BUILD)
