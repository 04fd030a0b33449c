# The WebGPU kernel: its native host, and its benchmarks.
.PHONY: bench-js bench-webgpu

setup: build/wgpu/ready

# Debian has a software Vulkan driver, which lets the tests run without a GPU, but no wgpu-native.
build/wgpu/ready:
	tools/apt-install libvulkan1 mesa-vulkan-drivers
	$(call from_conda_forge,wgpu-native=27.0.4.0 webgpu-headers=0.0.0.2024.11.12.bac5208)
	touch $@

# With SEED=N, the benchmarks draw random workloads. MEGABYTES=N makes each about so large.
WEBGPU_WORKLOADS = $(BIN)/python -m bench.webgpu.export $(SEED:%=--seed %) \
                   $(MEGABYTES:%=--megabytes %)

bench-js: js build
	$(WEBGPU_WORKLOADS) | node js/bench/main.js

bench-webgpu: build
	$(WEBGPU_WORKLOADS) | build/release/bench/webgpu/webgpu_bench
