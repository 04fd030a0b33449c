cleave_add_test(copier SOURCES copier_test.cpp USES cleave::cpu hwy::hwy)
target_compile_definitions(copier_test PRIVATE $<TARGET_PROPERTY:cleave_cpu,COMPILE_DEFINITIONS>)
cleave_add_test(plan SOURCES plan_test.cpp USES cleave::cpu)
cleave_add_test(threads SOURCES threads_test.cpp USES cleave::cpu)

add_subdirectory(${PROJECT_SOURCE_DIR}/examples/split example)

# Installs the library, then builds and runs the example as a project of its own.
if(NOT CLEAVE_SANITIZE)
  set(prefix ${CMAKE_CURRENT_BINARY_DIR}/installed)
  add_test(NAME install
    COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --component library --prefix ${prefix})
  add_test(NAME installed_package
    COMMAND ${CMAKE_CTEST_COMMAND}
      --build-and-test ${PROJECT_SOURCE_DIR}/examples/split ${prefix}-example
      --build-generator ${CMAKE_GENERATOR} --build-options -DCMAKE_PREFIX_PATH=${prefix}
      --test-command split_example)
  set_tests_properties(install PROPERTIES FIXTURES_SETUP installed)
  set_tests_properties(installed_package PROPERTIES FIXTURES_REQUIRED installed
    PASS_REGULAR_EXPRESSION "colour: 10 11 12 20 21 22\nalpha: 13 23\n3 rows\n2 rows\n")
endif()
