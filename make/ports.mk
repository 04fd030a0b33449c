# Builds for other systems, made here. Each compiles everything again, so `make test` runs none.
.PHONY: windows test-windows macos test-install

CROSS_OPTIONS := -DCLEAVE_HEADER_ONLY=ON
CROSS_PACKAGES := cmake ninja-build ccache libfmt-dev libcli11-dev nlohmann-json3-dev \
                  libprotozero-dev

build/windows/build.ninja:
	tools/apt-install $(CROSS_PACKAGES) g++-mingw-w64-x86-64-posix
	cmake -B $(@D) --toolchain cmake/toolchains/windows.cmake $(CROSS_OPTIONS)

windows: build/windows/build.ninja
	cmake --build build/windows

# Wine, with onnxruntime's own build for Windows.
build/wine/ready: | .venv/ready
	tools/apt-install wine wine64
	$(BIN)/pip install --quiet --no-deps --upgrade --target $(@D)/packages --platform win_amd64 \
	    --only-binary :all: onnxruntime
	touch $@

# Wine's services are started once, and before the tests, whose pipes they would hold open.
test-windows: export WINEPREFIX := $(CURDIR)/build/wine/prefix
test-windows: windows build build/wine/ready
	mkdir -p $(WINEPREFIX)
	-wineserver --persistent=60
	tools/wine-cleave --version
	CLEAVE_PROGRAM=$(CURDIR)/tools/wine-cleave $(BIN)/pytest -q -m 'not linux' \
	    tests/files tests/install/windows.py

build/zig/ready: | .venv/ready
	$(BIN)/pip install --quiet --upgrade --target $(@D) ziglang==0.15.2
	touch $@

macos: export PATH := $(CURDIR)/build/zig/ziglang:$(PATH)
macos: build/macos/build.ninja
	cmake --build build/macos

build/macos/build.ninja: build/zig/ready
	tools/apt-install $(CROSS_PACKAGES)
	cmake -B $(@D) --toolchain cmake/toolchains/macos.cmake $(CROSS_OPTIONS)

build/micromamba/ready:
	$(call from_conda_forge,micromamba)
	touch $@

# Installs the last commit from its git URL, with only what environment.yml provides.
test-install: build/micromamba/ready .venv/ready
	$(BIN)/pytest -q tests/install/conda.py
