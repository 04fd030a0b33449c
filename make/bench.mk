# The benchmarks and the engines. Each folder of bench/ gets its own packages, in build/envs.
.PHONY: bench bench-kernel bench-rewriter exports compat test-compat

EXPORTS := build/exports
CASES := $(EXPORTS)
python_of = build/envs/$(1)/bin/python
SITE := -c 'import site; print(site.getsitepackages()[0])'

# Behind its own packages, an environment sees those of .venv, and so the current build of Cleave.
.PRECIOUS: build/envs/%/ready
build/envs/%/ready: bench/%/requirements.txt | .venv/ready
	$(BIN)/python -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --no-compile -r $<
	$(BIN)/python $(SITE) > $$($(call python_of,$*) $(SITE))/development.pth
	touch $@

bench: bench-kernel bench-rewriter

# The crate builds only beside onnxruntime's headers and one release of its library.
RUST_ORT := $(CURDIR)/build/rust/ort
build/rust/release/librust_peer.so: $(wildcard bench/kernel/rust/*.rs) | setup
	$(BIN)/pip install --quiet --no-deps --upgrade --target $(RUST_ORT) onnxruntime==1.29.0
	ln -sfn onnxruntime/capi $(RUST_ORT)/lib
	ln -sfn ../../onnxruntime/include/onnxruntime/core/session $(RUST_ORT)/include
	ORT_ROOT=$(RUST_ORT) cargo build --release --manifest-path bench/kernel/rust/Cargo.toml \
	    --target-dir build/rust

# BENCH_OPTIONS takes --seed, --count and --resume.
bench-kernel: build build/envs/kernel/ready \
              $(if $(shell command -v cargo),build/rust/release/librust_peer.so)
	mkdir -p build/bench
	$(call python_of,kernel) -m bench.kernel $(BENCH_OPTIONS)

bench-rewriter: build exports build/envs/rewriter/ready
	$(call python_of,rewriter) -m bench.rewriter $(EXPORTS)

exports: $(EXPORTS)/ready
$(EXPORTS)/ready: $(wildcard bench/exports/*.py) build/envs/exports/ready
	rm -rf $(@D)
	$(call python_of,exports) -m bench.exports $(@D)
	touch $@

ENGINES := build js/node_modules/ready build/envs/compat/ready

# CASES names other folders of cases than the exports. Left empty, the engines' limits are probed.
compat: $(ENGINES) $(if $(filter $(EXPORTS),$(CASES)),exports)
	$(call python_of,compat) -m bench.compat $(CASES)

test: test-compat
test-compat: $(ENGINES)
	$(call python_of,compat) -m pytest -q tests/compat/engines.py
