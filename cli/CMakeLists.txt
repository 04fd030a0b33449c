find_package(CLI11 QUIET)
cleave_require(CLI11_FOUND libcli11-dev)

add_executable(cleave_program command.cpp kernel.cpp lower.cpp main.cpp pins.cpp targets.cpp verify.cpp)
set_target_properties(cleave_program PROPERTIES
  OUTPUT_NAME cleave RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
cleave_configure(cleave_program)
target_compile_definitions(cleave_program PRIVATE CLEAVE_VERSION="${PROJECT_VERSION}")
target_link_libraries(cleave_program PRIVATE cleave::verify cleave_webgpu_package CLI11::CLI11)

# A large graph is millions of small blocks, on which glibc's allocator doubles the time. The C++
# library comes first so that its operator new, which throws where mimalloc's aborts, is the one used.
if(NOT CLEAVE_SANITIZE)
  find_library(MIMALLOC_LIBRARY mimalloc)
  cleave_require(MIMALLOC_LIBRARY libmimalloc-dev)
  target_link_libraries(cleave_program PRIVATE
    -Wl,--push-state,--no-as-needed stdc++ ${MIMALLOC_LIBRARY} -Wl,--pop-state)
endif()

install(TARGETS cleave_program COMPONENT library)
if(SKBUILD)
  install(TARGETS cleave_program DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
endif()
