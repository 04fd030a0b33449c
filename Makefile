# Every target installs what it needs. Parts with tools of their own add targets from make/.
.DEFAULT_GOAL := build
.PHONY: setup build demo wheel test test-cpp test-python test-wheel lint format clean

PACKAGES := g++ cmake ninja-build ccache python3-dev python3-venv libgtest-dev libfmt-dev \
            libcli11-dev nlohmann-json3-dev libprotozero-dev libhwy-dev libeigen3-dev \
            libmd-dev libminizip-dev libmimalloc-dev strace time \
            $(if $(shell command -v rustc),,rustc)
BIN := $(CURDIR)/.venv/bin
JOBS := $(shell getconf _NPROCESSORS_ONLN)
files = $(wildcard $(shell git ls-files --cached --others --exclude-standard $(1)))

export CMAKE_CXX_COMPILER_LAUNCHER := ccache
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)
export CMAKE_GENERATOR := Ninja
export ORT_DISABLE_TELEMETRY := 1
export PATH := $(BIN):$(PATH)

# $(call from_conda_forge,PACKAGES) installs what Debian lacks in the target's folder. Among the
# packages, --with-dependencies asks for theirs too.
from_conda_forge = $(MAKE) --silent build/rattler/ready && \
    build/rattler/bin/python tools/conda_install.py $(@D) $(1)

include $(wildcard make/*.mk)

setup: .venv/ready

.venv/ready: Makefile tools/requirements.txt
	tools/apt-install $(PACKAGES)
	test -d .venv || python3 -m venv .venv
	$(BIN)/pip install --quiet -r tools/requirements.txt
	touch $@

build/rattler/ready:
	tools/apt-install python3-venv
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --no-compile py-rattler==0.30.0
	touch $@

# One build serves the C++ tests and the Python package, which is installed as users install it.
# Every use of it has the same flags, so that none compiles anything again. Warnings are errors only
# in the compiler that the code is kept clean for; a newer one's must not stop a user.
IS_TESTED_COMPILER = $(if $(filter 12,$(shell $(CXX) -dumpversion)),ON,OFF)
PIP_OPTIONS = --quiet --no-build-isolation --no-deps -Cbuild-dir=build/release \
              -Ccmake.define.CMAKE_COMPILE_WARNING_AS_ERROR=$(IS_TESTED_COMPILER)

build: setup
	$(BIN)/pip install $(PIP_OPTIONS) . -Ccmake.define.CLEAVE_BUILD_TESTS=ON

demo: .venv/ready
	$(BIN)/pip install $(PIP_OPTIONS) . -Ccmake.define.CLEAVE_BUILD_TESTS=OFF
	$(BIN)/cleave lower examples/recurrent.onnx -o build/lowered.onnx --verify
	$(BIN)/python examples/split.py

# auditwheel copies in the libraries that other systems may lack.
wheel: build
	rm -rf build/wheel dist
	$(BIN)/pip wheel $(PIP_OPTIONS) . --wheel-dir build/wheel
	$(BIN)/auditwheel repair --strip --wheel-dir dist build/wheel/*.whl

test: test-cpp test-python test-wheel

test-wheel: wheel
	$(BIN)/pytest -q tests/install/wheel.py

test-cpp: build
	ctest --test-dir build/release --output-on-failure

test-python: build
	$(BIN)/pytest -q

# clang-tidy reads the files that this system compiles.
# The fuzzers include a header that comes with the sanitized build's compiler.
lint: build build/sanitized/build.ninja
	$(BIN)/clang-format --dry-run --Werror $(call files,'*.c' '*.cpp' '*.h')
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	grep -Fo $(addprefix -e ,$(call files,'*.cpp')) build/release/compile_commands.json | sort -u | \
	    xargs -n 1 -P $(JOBS) $(BIN)/clang-tidy --quiet -p build/release \
	    --extra-arg=-idirafter$$(clang-$(CLANG) -print-resource-dir)/include

format: setup
	$(BIN)/clang-format -i $(call files,'*.c' '*.cpp' '*.h')
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

clean:
	rm -rf build .venv
