cleave_add_library(webgpu_planner SOURCES placement.cpp planner.cpp shader.cpp USES cleave::split)

# The native host is optional. `make setup` puts its library in build/wgpu.
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
list(APPEND CMAKE_PREFIX_PATH ${PROJECT_SOURCE_DIR}/build/wgpu)
find_package(Wgpu QUIET)
if(NOT Wgpu_FOUND)
  if(CLEAVE_BUILD_TESTS)
    message(FATAL_ERROR "The tests need wgpu-native, which `make setup` installs.")
  endif()
  message(STATUS "Building without the native WebGPU host, as wgpu-native was not found")
  return()
endif()

# cleave::cleave leaves the host out, so that programs which do not call it run without wgpu-native.
get_target_property(parts cleave INTERFACE_LINK_LIBRARIES)
cleave_add_library(webgpu
  SOURCES binding.cpp context.cpp device.cpp round_trip.cpp
  USES cleave::webgpu_planner Wgpu::Wgpu)
set_target_properties(cleave PROPERTIES INTERFACE_LINK_LIBRARIES "${parts}")
install(FILES ${PROJECT_SOURCE_DIR}/cmake/FindWgpu.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/cleave COMPONENT library)
