# The C API: one shared library, with the parts that are built.
add_library(cleave_c SHARED errors.cpp)
add_library(cleave::c ALIAS cleave_c)
set_target_properties(cleave_c PROPERTIES
  EXPORT_NAME c OUTPUT_NAME cleave VISIBILITY_INLINES_HIDDEN ON
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
cleave_configure(cleave_c)
target_include_directories(cleave_c PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(cleave_c PRIVATE cleave::base)
if(CLEAVE_REWRITER)
  target_sources(cleave_c PRIVATE rewriter.cpp)
  target_link_libraries(cleave_c PRIVATE cleave::verify)
endif()
if(CLEAVE_CPU)
  target_sources(cleave_c PRIVATE kernel.cpp)
  target_link_libraries(cleave_c PRIVATE cleave::cpu)
endif()
if(LINUX)  # Templates of the standard library ignore the visibility preset.
  target_link_options(cleave_c PRIVATE LINKER:--exclude-libs,ALL)
endif()

install(TARGETS cleave_c EXPORT cleave COMPONENT library)
install(FILES ${PROJECT_SOURCE_DIR}/include/cleave.h TYPE INCLUDE COMPONENT library)
