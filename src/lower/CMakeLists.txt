cleave_add_library(lower
  SOURCES advice.cpp branch.cpp builder.cpp call.cpp carried_sequence.cpp catalog.cpp collect.cpp
          convert.cpp cut.cpp declarations.cpp elements.cpp forms.cpp interface.cpp journal.cpp
          kept.cpp list_ops.cpp loop.cpp loop_builder.cpp lower.cpp lower_model.cpp lowering.cpp
          ops.cpp packed.cpp peeled_loop.cpp pieces.cpp pin.cpp reach.cpp report.cpp shields.cpp rolled_loop.cpp scan.cpp sequence.cpp
          sequence_nodes.cpp split_nodes.cpp suggest.cpp targets.cpp unrolled_loop.cpp
  USES cleave::facts cleave::onnx cleave::report $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
