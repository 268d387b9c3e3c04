# A front for CMake that also installs what is missing. Options go through CMAKE_FLAGS, as in
#   make CMAKE_FLAGS=-DFERRY_CUDA=OFF

BUILD ?= build
CMAKE_FLAGS ?=
CTEST_FLAGS ?=
JOBS ?= $(shell nproc)
VENV := $(CURDIR)/.venv

.PHONY: programs demo all test sanitize memcheck coverage lint format clean tools

# The tests, and what they need, are left out until `make test` asks for them.
programs:
	@scripts/install-packages scripts/packages-to-build.txt
	cmake -S . -B $(BUILD) -G Ninja $(if $(wildcard $(BUILD)/CMakeCache.txt),,-DFERRY_TESTS=OFF) $(CMAKE_FLAGS)
	cmake --build $(BUILD) -j $(JOBS)

demo: programs
	$(BUILD)/bin/ferry info
	$(BUILD)/bin/ferry-scene $(BUILD)/scene.png
	$(BUILD)/bin/ferry-sobel $(BUILD)/scene.png $(BUILD)/edges.png
	@echo "The edges of $(BUILD)/scene.png are in $(BUILD)/edges.png"

all: tools
	cmake -S . -B $(BUILD) -G Ninja -DFERRY_TESTS=ON -DPython3_EXECUTABLE=$(VENV)/bin/python $(CMAKE_FLAGS)
	cmake --build $(BUILD) -j $(JOBS)

test: all
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure --no-tests=error $(CTEST_FLAGS)

# One architecture is enough for builds that are about the host's code.
VARIANT = $(MAKE) test CTEST_FLAGS="-LE 'gpu|packaging'"
VARIANT_FLAGS := -DFERRY_WERROR=ON -DFERRY_NVCC_FLAGS=-arch=compute_75 \
                 -DCMAKE_CUDA_ARCHITECTURES=75-virtual

# When glibc trims its cache of stacks, it frees a finished thread's TLS under a lock that the thread
# sanitizer cannot see, which reads as a race. A cache this large is never trimmed.
KEEP_STACKS := GLIBC_TUNABLES=glibc.pthread.stack_cache_size=17179869184

sanitize:
	$(VARIANT) BUILD=$(BUILD)-address CMAKE_FLAGS="$(VARIANT_FLAGS) -DFERRY_SANITIZE=address,undefined"
	$(KEEP_STACKS) $(VARIANT) BUILD=$(BUILD)-thread CMAKE_FLAGS="$(VARIANT_FLAGS) -DFERRY_SANITIZE=thread"

coverage:
	$(VARIANT) BUILD=$(BUILD)-coverage CMAKE_FLAGS="$(VARIANT_FLAGS) -DFERRY_COVERAGE=ON"
	$(VENV)/bin/gcovr --config gcovr.cfg $(BUILD)-coverage

# Needs a GPU. The tests left out fault on purpose or run under another tool, and many of the rest
# provoke a refusal from the driver.
memcheck: all
	FERRY_TEST_MEMCHECK=1 ctest --test-dir $(BUILD) -L '^gpu$$' -E 'fault|fidelity|^check' -T memcheck \
	    --output-on-failure --overwrite BuildDirectory=$(abspath $(BUILD)) \
	    --overwrite MemoryCheckType=CudaSanitizer \
	    --overwrite MemoryCheckCommand=$$(command -v compute-sanitizer) \
	    --overwrite 'MemoryCheckCommandOptions=--error-exitcode 1 --report-api-errors no' $(CTEST_FLAGS)

lint: all
	scripts/lint $(BUILD)

format: tools
	scripts/lint --fix

clean:
	rm -rf $(BUILD) $(BUILD)-address $(BUILD)-thread $(BUILD)-coverage

tools:
	@scripts/install-packages scripts/packages-to-build.txt scripts/packages-to-test.txt
	@cmp -s scripts/requirements.txt $(VENV)/installed || { \
	    echo "Installing the Python tools of scripts/requirements.txt into $(VENV)" && \
	    python3 -m venv $(VENV) && \
	    $(VENV)/bin/pip install --quiet --requirement scripts/requirements.txt && \
	    cp scripts/requirements.txt $(VENV)/installed; }
