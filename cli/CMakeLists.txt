add_executable(cleave_program command.cpp lower.cpp main.cpp pins.cpp targets.cpp verify.cpp)
set_target_properties(cleave_program PROPERTIES
  OUTPUT_NAME cleave RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
cleave_configure(cleave_program)
target_compile_definitions(cleave_program PRIVATE CLEAVE_VERSION="${PROJECT_VERSION}")
target_link_libraries(cleave_program PRIVATE cleave::verify cleave_cli11)
if(CLEAVE_WEBGPU)
  target_sources(cleave_program PRIVATE kernel.cpp)
  target_link_libraries(cleave_program PRIVATE cleave_webgpu_package)
else()
  target_sources(cleave_program PRIVATE no_kernel.cpp)
endif()

if(WIN32)
  enable_language(RC)
  target_sources(cleave_program PRIVATE windows/cleave.rc)
  target_include_directories(cleave_program PRIVATE windows)
  # As much as on other systems, which the limits on nesting count on.
  target_link_options(cleave_program PRIVATE LINKER:--stack,8388608)
endif()

# A large graph is millions of small blocks, on which glibc's allocator doubles the time. The C++
# library comes first so that its operator new, which throws where mimalloc's aborts, is the one used.
if(LINUX AND NOT CLEAVE_HEADER_ONLY AND NOT CLEAVE_SANITIZE)
  find_library(MIMALLOC_LIBRARY mimalloc)
  cleave_require(MIMALLOC_LIBRARY libmimalloc-dev)
  target_link_libraries(cleave_program PRIVATE
    -Wl,--push-state,--no-as-needed stdc++ ${MIMALLOC_LIBRARY} -Wl,--pop-state)
endif()

install(TARGETS cleave_program COMPONENT library)
if(SKBUILD)
  install(TARGETS cleave_program DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
endif()
