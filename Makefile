# The usual jobs, each with its own set-up. CMake does the building.

BUILD ?= build
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CMAKE_FLAGS ?=
PREFIX ?= /usr/local
# The interpreter that `make wheel` builds for, and where it leaves the wheel.
PYTHON ?= /usr/bin/python3
DIST ?= $(BUILD)/dist
# For `make bench`: a folder of cases, options for bench/compare.py, and where the other engines are installed.
CASES ?= ../shared/corpus/nets
BENCH_FLAGS ?=
PEERS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/thaw/bench/venv
# Where the real libtensorflow is, or is to be installed, for comparing ours with it.
REAL_TENSORFLOW ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/thaw/libtensorflow
# For `make fuzz`: the targets, and how long each runs.
FUZZ ?= $(basename $(notdir $(wildcard tests/fuzz/*.cc)))
FUZZ_SECONDS ?= 1200
# For `make lint`: a commit. clang-tidy then takes only what has changed since.
LINT_SINCE ?=

configure = cmake -S . -B $(BUILD) --log-level=WARNING $(if $(wildcard $(BUILD)/CMakeCache.txt),,-G Ninja) $(CMAKE_FLAGS)

.PHONY: build demo install wheel portable test test-from-source lint docs clean everything peers bench bench-opencl microbench test-aarch64
.PHONY: libtensorflow install-libtensorflow compare-libtensorflow bench-libtensorflow
.PHONY: serve install-serve bench-serve
.PHONY: sanitized test-sanitized fuzz test-threads test-newest test-oclgrind
.NOTPARALLEL:

# Leaves the command at build/thaw.
build:
	@scripts/install-packages build
	$(configure) $(if $(wildcard $(BUILD)/CMakeCache.txt),,-DTHAW_TESTS=OFF)
	cmake --build $(BUILD) --target thaw_command

demo: build
	$(BUILD)/thaw run examples/upscale/upscale.pb examples/upscale/astronaut.png --save $(BUILD)/upscaled.png
	@echo "$(BUILD)/upscaled.png is examples/upscale/astronaut.png at twice the size."

install: build
	cmake --build $(BUILD) --target thaw_shared
	cmake --install $(BUILD) --prefix $(PREFIX) --strip

# Leaves the server at build/thaw-serve, where `thaw serve` finds it.
serve: build
	@scripts/install-packages serve
	$(configure) -DTHAW_SERVER=ON
	cmake --build $(BUILD) --target thaw_serve

install-serve: serve
	cmake --install $(BUILD) --prefix $(PREFIX) --strip --component server

bench-serve: serve peers
	$(PEERS)/bin/pip install --quiet --disable-pip-version-check --no-deps --requirement tests/server/requirements.txt
	cmake --build $(BUILD) --target time_passes
	THAW_SERVE=$(BUILD)/thaw-serve PYTHONPATH=tests/conformance:tests/server $(PEERS)/bin/python -B bench/serve.py \
	  tests/conformance/cases/ops/saved_model_default_signature $(or $(CASE),$(error Name a SavedModel case with CASE=folder)) $(BENCH_FLAGS)

# Leaves TensorFlow's C API at build/libtensorflow.so.2.
libtensorflow:
	@scripts/install-packages build
	$(configure) $(if $(wildcard $(BUILD)/CMakeCache.txt),,-DTHAW_TESTS=OFF)
	cmake --build $(BUILD) --target libtensorflow libtensorflow_framework

install-libtensorflow: libtensorflow
	cmake --install $(BUILD) --prefix $(PREFIX) --strip --component libtensorflow

$(REAL_TENSORFLOW):
	@command -v micromamba >/dev/null || { echo "This needs micromamba on the PATH." >&2; exit 1; }
	micromamba create --yes --quiet --prefix $@ --override-channels --channel conda-forge 'libtensorflow=2.19.1=cpu*'

compare-libtensorflow: libtensorflow | $(REAL_TENSORFLOW)
	$(PYTHON) -B tests/libtensorflow/compare_real.py --ours $(BUILD) --real $(REAL_TENSORFLOW)

bench-libtensorflow: libtensorflow | $(REAL_TENSORFLOW)
	@scripts/install-packages test
	PYTHONPATH=tests/conformance $(PYTHON) -B bench/libtensorflow.py $(CASES)/mobilenet_v2 \
	  --ours $(BUILD) --real $(REAL_TENSORFLOW) $(BENCH_FLAGS)

# It shares the build folder, so that the library is not compiled twice, and takes pip's settings out of it again.
# scikit-build-core would clear the folder's settings if its note told of another interpreter.
# The build has bundled the libraries already, which leaves auditwheel to choose the manylinux tag.
wheel: tools = $(abspath $(BUILD))/wheel-tools/$(notdir $(PYTHON))
wheel: build
	@scripts/install-packages wheel
	$(PYTHON) -m venv $(tools)
	$(tools)/bin/pip install --quiet --disable-pip-version-check --requirement python/requirements.txt
	rm -rf $(BUILD)/.skbuild-info.json $(BUILD)/bare-wheel $(DIST)/thaw_tf-*.whl
	PATH=$(tools)/bin:$$PATH pip wheel --quiet --disable-pip-version-check --no-deps --no-build-isolation \
	  --config-settings build-dir=$(BUILD) --wheel-dir $(BUILD)/bare-wheel .
	$(configure) -U 'SKBUILD*' -U CMAKE_INSTALL_PREFIX
	PATH=$(tools)/bin:$$PATH auditwheel repair --wheel-dir $(DIST) $(BUILD)/bare-wheel/*.whl

# A folder that needs no compiler and no packages: the command with its libraries, and what checks a device.
portable: tools = $(abspath $(BUILD))/wheel-tools/$(notdir $(PYTHON))
portable:
	@scripts/install-packages build test
	$(configure) -DTHAW_TESTS=ON
	cmake --build $(BUILD) --target thaw_command cpu_test opencl_test
	$(PYTHON) -m venv $(tools)
	$(tools)/bin/pip install --quiet --disable-pip-version-check --constraint python/requirements.txt patchelf
	PATH=$(tools)/bin:$$PATH cmake -DBUILD=$(abspath $(BUILD)) -P cmake/portable.cmake

everything:
	@scripts/install-packages build serve test
	$(configure) -DTHAW_TESTS=ON -DTHAW_SERVER=ON
	cmake --build $(BUILD)

test: everything
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure

# The command, the C API and the fuzz targets, with AddressSanitizer and UndefinedBehaviorSanitizer. libFuzzer needs clang.
sanitized:
	@scripts/install-packages build serve test sanitize
	CC=clang-22 CXX=clang++-22 cmake -S . -B $(BUILD)/sanitized --log-level=WARNING -G Ninja \
	  -DTHAW_SANITIZE=address,undefined,fuzzer-no-link -DTHAW_INSTALL=OFF -DTHAW_OPENCL=OFF -DTHAW_SERVER=ON
	cmake --build $(BUILD)/sanitized --target thaw_command thaw_serve fuzzers c_api_programs

# A sanitizer's own exit status is 1, which would pass for a refusal.
test-sanitized: sanitized
	THAW_SANITIZED=1 ASAN_OPTIONS=exitcode=70:allocator_may_return_null=1 UBSAN_OPTIONS=exitcode=70:print_stacktrace=1 \
	  ctest --test-dir $(BUILD)/sanitized --parallel $(JOBS) --output-on-failure -R '^(command|damage|c_api_.*|server_.*|fuzz_.*|.*_on_.*)$$'

fuzz: sanitized
	for target in $(FUZZ); do scripts/fuzz $(BUILD)/sanitized $$target -max_total_time=$(FUZZ_SECONDS) || exit; done

# ThreadSanitizer follows a child of fork only when it is told to, and stops at its first finding.
test-threads:
	@scripts/install-packages build test
	cmake -S . -B $(BUILD)/threads -G Ninja --log-level=WARNING -DTHAW_SANITIZE=thread -DTHAW_OPENCL=OFF \
	  -DTHAW_INSTALL=OFF $(CMAKE_FLAGS)
	cmake --build $(BUILD)/threads --parallel $(JOBS) --target sessions_test api_test c_api_programs
	TSAN_OPTIONS="die_after_fork=0 halt_on_error=1" $(BUILD)/threads/tests/unit/sessions_test --gtest_filter=-Memory.*
	TSAN_OPTIONS=halt_on_error=1 $(BUILD)/threads/tests/unit/api_test --gtest_filter=Module.*
	TSAN_OPTIONS=halt_on_error=1 ctest --test-dir $(BUILD)/threads --output-on-failure -R '^c_api_'

# The ways of installing that compile the library anew. It tests the last commit.
test-from-source:
	@scripts/install-packages build wheel
	$(PYTHON) -B tests/install/from_source.py

# Against the newest release of each library that conda-forge has, with the system's compiler and its other libraries.
# Delete the folder to catch up with later releases.
test-newest: libraries = $(abspath $(BUILD))/newest/libraries
test-newest: linking = -L$(libraries)/lib -Wl,-rpath,$(libraries)/lib
test-newest:
	@scripts/install-packages build test
	@command -v micromamba >/dev/null || { echo "This needs micromamba on the PATH." >&2; exit 1; }
	[ -d $(libraries) ] || micromamba create --yes --quiet --prefix $(libraries) --override-channels \
	  --channel conda-forge --file scripts/conda-packages.txt
	cmake -S . -B $(BUILD)/newest -G Ninja --log-level=WARNING -DTHAW_OPENCL=OFF -DCMAKE_PREFIX_PATH=$(libraries) \
	  $(foreach kind,EXE SHARED,-DCMAKE_$(kind)_LINKER_FLAGS="$(linking)") $(CMAKE_FLAGS)
	cmake --build $(BUILD)/newest --parallel $(JOBS)
	LDFLAGS="$(linking)" ctest --test-dir $(BUILD)/newest --parallel $(JOBS) --output-on-failure

# The extension's sources can be checked only once a wheel has been built.
lint: everything wheel
	@scripts/install-packages lint
	scripts/lint $(BUILD) $(LINT_SINCE)

# Each setting of the OpenCL kernels on a simulator, which reports data races and accesses outside a buffer.
test-oclgrind: folder = $(abspath $(BUILD))/oclgrind
test-oclgrind: everything
	@scripts/install-packages oclgrind
	rm -rf $(folder) && mkdir $(folder)
	echo /usr/lib/oclgrind/liboclgrind-rt-icd.so > $(folder)/oclgrind.icd
	OCL_ICD_VENDORS=$(folder) XDG_CACHE_HOME=$(folder) OCLGRIND_DATA_RACES=1 \
	  OCLGRIND_UNIFORM_WRITES=1 OCLGRIND_LOCAL_MEM_SIZE=49152 \
	  $(BUILD)/tests/unit/opencl_test --gtest_filter='EverySetting.*:Teams.*' 2> $(folder)/findings
	! grep . $(folder)/findings

test-aarch64:
	@scripts/install-packages build aarch64
	scripts/test-aarch64 $(BUILD)/aarch64

peers:
	@scripts/install-packages bench
	[ -x $(PEERS)/bin/pip ] || /usr/bin/python3 -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --disable-pip-version-check --requirement bench/requirements.txt

bench: build peers
	PYTHONPATH=tests/conformance $(PEERS)/bin/python bench/compare.py $(CASES) --thaw $(BUILD)/thaw $(BENCH_FLAGS)

bench-opencl: build peers
	PYTHONPATH=tests/conformance $(PEERS)/bin/python bench/opencl.py $(CASES)/mobilenet_v1 $(CASES)/resnet50 \
	  --thaw $(BUILD)/thaw $(BENCH_FLAGS)

microbench: everything
	cmake --build $(BUILD) --target microbench
	$(BUILD)/bench/microbench

# The pages that are written from the code.
docs: everything
	$(BUILD)/tests/list_ops > docs/ops.md
	$(BUILD)/tests/list_layers < docs/keras.md > $(BUILD)/keras.md && cp $(BUILD)/keras.md docs/keras.md

clean:
	rm -rf $(BUILD)
