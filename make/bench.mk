# The benchmarks and the engines. Each folder of bench/ gets its own packages, in build/envs.
.PHONY: bench bench-kernel bench-rewriter exports compat survey test-compat

EXPORTS := build/exports
ARCHITECTURES := build/architectures
CASES := $(EXPORTS) $(ARCHITECTURES)
python_of = build/envs/$(1)/bin/python
SITE := -c 'import site; print(site.getsitepackages()[0])'

# Behind its own packages, an environment sees those of .venv, and so the current build of Cleave.
define make_environment
$(BIN)/python -m venv --clear $(@D)
$(@D)/bin/pip install --quiet --no-compile -r $<
$(BIN)/python $(SITE) > $$($(@D)/bin/python $(SITE))/development.pth
touch $@
endef

.PRECIOUS: build/envs/%/ready build/envs/compat-%/ready
build/envs/%/ready: bench/%/requirements.txt | .venv/ready
	$(make_environment)
build/envs/compat-%/ready: bench/compat/requirements-%.txt | .venv/ready
	$(make_environment)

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

bench-rewriter: build $(EXPORTS)/ready build/envs/rewriter/ready
	$(call python_of,rewriter) -m bench.rewriter $(EXPORTS)

exports: $(EXPORTS)/ready $(ARCHITECTURES)/ready
$(EXPORTS)/ready: KIND := modules
$(ARCHITECTURES)/ready: KIND := architectures
$(EXPORTS)/ready $(ARCHITECTURES)/ready: $(wildcard bench/exports/*.py) build/envs/exports/ready
	rm -rf $(@D)
	HF_HUB_OFFLINE=1 $(call python_of,exports) -m bench.exports $(KIND) $(@D)
	touch $@

# The engines of each environment. The tests use only the first, whose packages are small and free.
engines_in.compat := webgpu tvm openvino tract
engines_in.compat-large := opencv iree mnn qnn
engines_in.compat-rknn := rknn
ENGINES := $(engines_in.compat) $(engines_in.compat-large) $(engines_in.compat-rknn)
chosen_in = $(filter $(ENGINES),$(engines_in.$(1)))
ENVIRONMENTS := $(foreach env,compat compat-large compat-rknn,$(if $(call chosen_in,$(env)),$(env)))
# Runs a module in each environment that holds one of the ENGINES.
on_engines = $(foreach env,$(ENVIRONMENTS),$(call python_of,$(env)) -m $(1) \
                 $(addprefix --engine ,$(call chosen_in,$(env))) &&) true

# CASES names other folders of cases than the exports. Left empty, the engines' limits are probed.
compat: build js/node_modules/ready $(ENVIRONMENTS:%=build/envs/%/ready) \
        $(if $(CASES),build/compat/ready build/envs/compat-onnxsim/ready) \
        $(if $(filter $(EXPORTS) $(ARCHITECTURES),$(CASES)),exports)
	$(call on_engines,bench.compat $(CASES) --onnxsim build/envs/compat-onnxsim/bin/onnxsim)

# The outcomes that are kept here hold for one release of each engine, and one way to call it.
build/compat/ready: $(wildcard bench/compat/requirements*.txt) bench/compat/engines.py \
                    bench/compat/cases.py
	rm -rf $(@D)
	mkdir -p $(@D)
	touch $@

# Writes src/passes/legalize/repertoires again. Outcomes are kept beside the samples.
survey: build/survey/samples.pickle $(ENVIRONMENTS:%=build/envs/%/ready)
	$(call on_engines,bench.compat.survey $<)

build/survey/samples.pickle: bench/compat/samples.py bench/compat/forms.py .venv/ready
	mkdir -p $(@D)
	$(BIN)/python -m bench.compat.samples $@

test: test-compat
test-compat: build js/node_modules/ready build/envs/compat/ready
	$(call python_of,compat) -m pytest -q tests/compat/engines.py
