# One build by clang, under ASan and UBSan, serves the C++ tests and the fuzzers.
.PHONY: sanitized test-sanitized test-fuzz fuzz

CLANG := 19
FUZZERS := reader lowering planning
FUZZ_SECONDS := 1200
FUZZ_DIR := build/fuzz

test: test-sanitized test-fuzz

build/sanitized/build.ninja: | setup
	tools/apt-install clang-$(CLANG) libclang-rt-$(CLANG)-dev llvm-$(CLANG)
	CC=clang-$(CLANG) CXX=clang++-$(CLANG) cmake -B build/sanitized -DCMAKE_BUILD_TYPE=Debug \
	    -DCMAKE_CXX_FLAGS_DEBUG="-O1 -g1" -DCLEAVE_BUILD_TESTS=ON -DCLEAVE_SANITIZE=ON -DCLEAVE_FUZZ=ON

sanitized: build/sanitized/build.ninja
	cmake --build build/sanitized

test-sanitized: sanitized
	ctest --test-dir build/sanitized --output-on-failure

$(FUZZ_DIR)/seeds: tests/fuzz/seeds.py $(wildcard tests/lower/programs/*.py) | setup
	rm -rf $@
	PYTHONPATH=tests $(BIN)/python -m fuzz.seeds $@

# $(call run_fuzzer,NAME,CORPUS,OPTIONS). A failing input is kept in $(FUZZ_DIR).
run_fuzzer = mkdir -p $(2) && build/sanitized/tests/fuzz/$(1)_fuzzer -timeout=60 \
    -artifact_prefix=$(FUZZ_DIR)/$(1)- $(3) $(2) \
    $(if $(filter planning,$(1)),-max_len=512,-max_len=16384 $(FUZZ_DIR)/seeds)

test-fuzz: $(FUZZERS:%=test-fuzz-%)
test-fuzz-%: sanitized $(FUZZ_DIR)/seeds
	rm -rf $(FUZZ_DIR)/scratch
	$(call run_fuzzer,$*,$(FUZZ_DIR)/scratch,-seed=1 -runs=10000 -verbosity=0)

# These go on from the inputs that earlier runs found.
fuzz: $(FUZZERS:%=fuzz-%)
fuzz-%: sanitized $(FUZZ_DIR)/seeds
	$(call run_fuzzer,$*,$(FUZZ_DIR)/$*,-max_total_time=$(FUZZ_SECONDS))
