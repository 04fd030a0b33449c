# Without CLEAVE_FUZZ the targets are only listed for clang-tidy.
add_library(model_mutator OBJECT EXCLUDE_FROM_ALL model_mutator.cpp)
cleave_configure(model_mutator)
target_link_libraries(model_mutator PUBLIC cleave::onnx)

function(cleave_add_fuzzer name)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
  cleave_configure(${name}_fuzzer)
  target_link_libraries(${name}_fuzzer PRIVATE ${ARGN})
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  if(NOT CLEAVE_FUZZ)
    set_target_properties(${name}_fuzzer PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

cleave_add_fuzzer(reader model_mutator)
cleave_add_fuzzer(lowering model_mutator cleave::pipeline)
cleave_add_fuzzer(planning cleave::cpu cleave::webgpu_planner)
