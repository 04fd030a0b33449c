set(prefix ${CMAKE_CURRENT_BINARY_DIR}/installed)
add_test(NAME install
  COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --component library --prefix ${prefix})
set_tests_properties(install PROPERTIES FIXTURES_SETUP installed)

# Builds an example as a project of its own on the installed library, and runs it with the further
# arguments. One in C++ is also part of this build, for warnings and for clang-tidy.
function(cleave_test_example name expected_output)
  set(folder ${PROJECT_SOURCE_DIR}/examples/${name})
  file(GLOB cpp_sources ${folder}/*.cpp)
  if(cpp_sources)
    add_subdirectory(${folder} ${name})
  endif()
  add_test(NAME installed_${name}
    COMMAND ${CMAKE_CTEST_COMMAND} --build-and-test ${folder} installed-${name}
      --build-generator ${CMAKE_GENERATOR}
      --build-options -DCMAKE_PREFIX_PATH=${prefix} -DWgpu_ROOT=${Wgpu_INCLUDE_DIR}/..
      --test-command ${name}_example ${ARGN})
  set_tests_properties(installed_${name} PROPERTIES
    ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${prefix}/bin
    FIXTURES_REQUIRED installed PASS_REGULAR_EXPRESSION "${expected_output}")
endfunction()

cleave_test_example(split "colour: 10 11 12 20 21 22\nalpha: 13 23\n3 rows\n2 rows\n")
cleave_test_example(lower "the model fits openvino.*\nSame results"
  ${PROJECT_SOURCE_DIR}/examples/recurrent.onnx lowered.onnx)
cleave_test_example(c "the model fits openvino.*\nalpha: 13 23\n"
  ${PROJECT_SOURCE_DIR}/examples/recurrent.onnx lowered.onnx)
cleave_test_example(rust
  "No sequence remains.*\nchunks: ..1.0, 2.0., .3.0, 4.0., .5.0..\nrefused: [^\n]* .split\\."
  ${PROJECT_SOURCE_DIR}/examples/recurrent.onnx)
if(TARGET cleave::webgpu)
  cleave_test_example(webgpu "alpha: 13 23 on .*\nalpha will be at byte [1-9]")
endif()

function(cleave_test_link_order first second)
  set(name ${first}_before_${second})
  add_executable(${name} both_wings.cpp)
  cleave_configure(${name})
  target_link_libraries(${name} PRIVATE cleave::${first} cleave::${second})
  add_test(NAME ${name} COMMAND ${name} ${PROJECT_SOURCE_DIR}/examples/recurrent.onnx)
endfunction()

cleave_test_link_order(cpu pipeline)
cleave_test_link_order(pipeline cpu)
