# Compiles the rules, the planner and the table of element types to WebAssembly.
ROOT := ../..
OBJECTS_DIR := $(ROOT)/build/wasm
WASM_CXX ?= clang++-14
# The folder that holds fmt/. It comes last, so that only fmt is taken from there.
FMT_INCLUDE ?= /usr/include

SOURCES := js/wasm/exports.cpp \
           $(addprefix src/base/,element_type.cpp text.cpp) \
           $(addprefix src/split/,layout.cpp pieces.cpp rules.cpp) \
           $(addprefix src/webgpu/,placement.cpp planner.cpp shader.cpp)
OBJECTS := $(SOURCES:%.cpp=$(OBJECTS_DIR)/%.o)
TABLE_OBJECTS := $(addprefix $(OBJECTS_DIR)/,js/wasm/data_types.o src/base/element_type.o)
EXPORTS := cleave_request cleave_shapes cleave_plan cleave_wgsl cleave_text

FLAGS := --target=wasm32-wasi -Os -flto -mbulk-memory -fno-exceptions -fno-rtti
# Messages hold only integers and text, so fmt needs neither floats nor locales.
FMT_FLAGS := -idirafter $(FMT_INCLUDE) -DFMT_HEADER_ONLY -DFMT_STATIC_THOUSANDS_SEPARATOR="','" \
             -DFMT_USE_FLOAT=0 -DFMT_USE_DOUBLE=0 -DFMT_USE_LONG_DOUBLE=0

LINK := $(WASM_CXX) $(FLAGS) -mexec-model=reactor -Wl,--strip-all

.PHONY: all
.DELETE_ON_ERROR:
all: ../dist/wasm.js ../src/data-types.ts

# As a module of text, it needs no fetch and no help from a bundler.
../dist/wasm.js: $(OBJECTS_DIR)/cleave.wasm
	@mkdir -p $(@D)
	echo "export default \"$$(base64 < $< | tr -d '\n')\";" > $@

$(OBJECTS_DIR)/cleave.wasm: $(OBJECTS)
	$(LINK) $(EXPORTS:%=-Wl,--export=%) $^ -o $@

# As source, so that the names of the element types are a type in TypeScript.
../src/data-types.ts: $(OBJECTS_DIR)/data_types.wasm
	node ../tools/print-text.js $< > $@

$(OBJECTS_DIR)/data_types.wasm: $(TABLE_OBJECTS)
	$(LINK) -Wl,--export=cleave_text $^ -o $@

$(OBJECTS_DIR)/%.o: $(ROOT)/%.cpp Makefile
	@mkdir -p $(@D)
	$(WASM_CXX) $(FLAGS) $(FMT_FLAGS) -std=c++20 -DNDEBUG -Wall -MMD -MP \
	    -I$(ROOT)/include -I$(ROOT)/src -c $< -o $@

-include $(OBJECTS:.o=.d) $(TABLE_OBJECTS:.o=.d)
