cleave_add_test(webgpu_planner SOURCES planner_test.cpp USES cleave::webgpu_planner)

# Compiled natively too, for the compiler's warnings and for clang-tidy.
add_library(wasm_exports OBJECT ${PROJECT_SOURCE_DIR}/js/wasm/exports.cpp)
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

add_subdirectory(${PROJECT_SOURCE_DIR}/examples/webgpu example)

# Builds and runs the example as a project of its own, on the library that tests/cpu installs.
if(NOT CLEAVE_SANITIZE)
  add_test(NAME webgpu_installed_package
    COMMAND ${CMAKE_CTEST_COMMAND}
      --build-and-test ${PROJECT_SOURCE_DIR}/examples/webgpu installed-example
      --build-generator ${CMAKE_GENERATOR}
      --build-options -DCMAKE_PREFIX_PATH=${PROJECT_BINARY_DIR}/tests/cpu/installed
                      -DWgpu_ROOT=${Wgpu_INCLUDE_DIR}/..
      --test-command webgpu_example)
  set_tests_properties(webgpu_installed_package PROPERTIES FIXTURES_REQUIRED installed
    PASS_REGULAR_EXPRESSION "alpha: 13 23 on")
endif()
