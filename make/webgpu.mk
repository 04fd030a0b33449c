# The WebGPU kernel: its native host, and the JavaScript package in js/.
.PHONY: js test-js lint-js format-js example-js bench-js bench-webgpu

setup: build/wgpu/ready
test: test-js
lint: lint-js
format: format-js

# Debian has a software Vulkan driver, which lets the tests run without a GPU, but no wgpu-native.
build/wgpu/ready:
	tools/apt-install libvulkan1 mesa-vulkan-drivers
	$(call from_conda_forge,wgpu-native=27.0.4.0 webgpu-headers=0.0.0.2024.11.12.bac5208)
	touch $@

js/node_modules/ready: js/package-lock.json
	tools/apt-install $(if $(shell command -v npm),,nodejs npm) chromium \
	    clang-14 lld-14 libfmt-dev wasi-libc libc++-14-dev-wasm32 \
	    libc++abi-14-dev-wasm32 libclang-rt-14-dev-wasm32
	cd js && npm ci --no-audit --no-fund --ignore-scripts
	touch $@

js: js/node_modules/ready
	cd js && npm run build

test-js: js build
	cd js && npm test

lint-js: js
	cd js && npm run lint

format-js: js/node_modules/ready
	cd js && npm run format

example-js: js
	cd js && npm run example

# With SEED=N, the benchmarks draw random workloads.
WEBGPU_WORKLOADS = $(BIN)/python -m bench.webgpu.export $(SEED:%=--seed %)

bench-js: js build
	$(WEBGPU_WORKLOADS) | node js/bench/main.js

bench-webgpu: build
	$(WEBGPU_WORKLOADS) | build/release/bench/webgpu/webgpu_bench
