cleave_add_library(webgpu_planner SOURCES dealing.cpp placement.cpp planner.cpp shader.cpp tiler.cpp
                   USES cleave::split)

# Only `cleave kernel` writes packages, so this library is not installed.
find_library(MD_LIBRARY md)
cleave_require(MD_LIBRARY libmd-dev)
add_library(cleave_webgpu_package STATIC package.cpp)
cleave_configure(cleave_webgpu_package)
target_compile_definitions(cleave_webgpu_package PRIVATE CLEAVE_VERSION="${PROJECT_VERSION}")
target_link_libraries(cleave_webgpu_package
  PUBLIC cleave::webgpu_planner PRIVATE cleave_json ${MD_LIBRARY})

# The native host is optional. `make setup` puts its library in build/wgpu.
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
list(APPEND CMAKE_PREFIX_PATH ${PROJECT_SOURCE_DIR}/build/wgpu)
find_package(Wgpu QUIET)
if(NOT Wgpu_FOUND)
  message(STATUS "Building without the native WebGPU host, as wgpu-native was not found")
  return()
endif()

# cleave::cleave leaves the host out, so that programs which do not call it run without wgpu-native.
get_target_property(parts cleave INTERFACE_LINK_LIBRARIES)
cleave_add_library(webgpu
  SOURCES bound_program.cpp context.cpp device.cpp round_trip.cpp
  USES cleave::webgpu_planner Wgpu::Wgpu)
set_target_properties(cleave PROPERTIES INTERFACE_LINK_LIBRARIES "${parts}")
install(FILES ${PROJECT_SOURCE_DIR}/cmake/FindWgpu.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/cleave COMPONENT library)
