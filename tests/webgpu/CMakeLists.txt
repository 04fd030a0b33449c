cleave_add_test(webgpu_planner SOURCES planner_test.cpp USES cleave::webgpu_planner)

# Compiled natively too, for the compiler's warnings and for clang-tidy.
add_library(wasm_exports OBJECT ${PROJECT_SOURCE_DIR}/js/wasm/exports.cpp
                                ${PROJECT_SOURCE_DIR}/js/wasm/data_types.cpp)
cleave_configure(wasm_exports)
target_link_libraries(wasm_exports PRIVATE cleave::webgpu_planner)

if(NOT TARGET cleave::webgpu)
  # The build goes on without the host, but its tests do not pass by being absent.
  add_test(NAME webgpu_needs_wgpu_native COMMAND ${CMAKE_COMMAND} -E false)
  return()
endif()

cleave_add_test(webgpu_device SOURCES device_test.cpp USES cleave::webgpu)
set_tests_properties(webgpu_device PROPERTIES
  ENVIRONMENT LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.supp)
