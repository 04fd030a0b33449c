# The onnxruntime plug-in. It is tested on the newest release and on the oldest that it supports.
.PHONY: onnxruntime-headers test-oldest-onnxruntime

OLDEST_ORT := build/onnxruntime-oldest

setup: onnxruntime-headers $(OLDEST_ORT)/ready
test: test-oldest-onnxruntime

onnxruntime-headers: build/onnxruntime/ready

build/onnxruntime/ready:
	$(call from_conda_forge,'onnxruntime-cpp=1.24.2=*cpu')
	touch $@

# The wheel also holds the library that the C++ example links.
$(OLDEST_ORT)/ready: | .venv/ready
	$(BIN)/pip install --quiet --no-deps --upgrade --target $(@D) 'onnxruntime==1.24.*' 'onnx==1.22.*'
	cd $(@D) && ln -sf onnxruntime/capi/libonnxruntime.so.1.* libonnxruntime.so.1
	touch $@

test-oldest-onnxruntime: build
	PYTHONPATH=$(OLDEST_ORT) $(BIN)/pytest -q tests/ort tests/lower/test_backend_tests.py
