find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp)
cleave_require(PROTOZERO_INCLUDE_DIR libprotozero-dev)

cleave_add_library(onnx
  SOURCES document.cpp external.cpp file_sink.cpp file_source.cpp image.cpp memory_storage.cpp
          outline.cpp reader.cpp sniff.cpp tensors.cpp training.cpp types.cpp wire.cpp writer.cpp
  USES cleave::graph cleave::os)
target_include_directories(cleave_onnx SYSTEM PUBLIC $<BUILD_INTERFACE:${PROTOZERO_INCLUDE_DIR}>)
