# The kernel benchmark, whose peers live apart from the development environment.
.PHONY: bench bench-kernel

BENCH_VENV := build/bench/venv

bench: bench-kernel

# BENCH_OPTIONS takes --seed, --count, --resume.
bench-kernel: build
	test -d $(BENCH_VENV) || $(BIN)/python -m venv $(BENCH_VENV)
	$(BENCH_VENV)/bin/pip install --quiet --upgrade -r bench/kernel/requirements.txt
	$(BIN)/pip wheel --quiet --no-build-isolation --no-deps . -Cbuild-dir=build/release \
	    --wheel-dir build/bench/wheel
	$(BENCH_VENV)/bin/pip install --quiet --no-deps --force-reinstall build/bench/wheel/*.whl
	$(BENCH_VENV)/bin/python -m bench.kernel $(BENCH_OPTIONS)
