cleave_add_library(pipeline
  USES cleave::partition cleave::onnx cleave::report $<BUILD_INTERFACE:cleave_json>)
