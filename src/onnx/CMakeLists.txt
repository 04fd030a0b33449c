cleave_add_library(onnx USES cleave::graph cleave::os $<BUILD_INTERFACE:cleave_protozero>)
