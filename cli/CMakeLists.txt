find_package(CLI11 QUIET)
cleave_require(CLI11_FOUND libcli11-dev)

add_executable(cleave_program command.cpp kernel.cpp lower.cpp main.cpp targets.cpp verify.cpp)
set_target_properties(cleave_program PROPERTIES
  OUTPUT_NAME cleave RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
cleave_configure(cleave_program)
target_compile_definitions(cleave_program PRIVATE CLEAVE_VERSION="${PROJECT_VERSION}")
target_link_libraries(cleave_program PRIVATE cleave::verify cleave_webgpu_package CLI11::CLI11)

install(TARGETS cleave_program COMPONENT library)
if(SKBUILD)
  install(TARGETS cleave_program DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
endif()
