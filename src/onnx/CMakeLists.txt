find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp)
cleave_require(PROTOZERO_INCLUDE_DIR libprotozero-dev)

cleave_add_library(onnx
  SOURCES document.cpp external.cpp files.cpp reader.cpp sniff.cpp tensors.cpp types.cpp wire.cpp
          writer.cpp
  USES cleave::graph)
target_include_directories(cleave_onnx SYSTEM PUBLIC $<BUILD_INTERFACE:${PROTOZERO_INCLUDE_DIR}>)
