include(CMakeFindDependencyMacro)
find_dependency(fmt)
find_dependency(hwy)
include(${CMAKE_CURRENT_LIST_DIR}/cleave-targets.cmake)

# Only a program that links cleave::webgpu needs wgpu-native.
if(TARGET cleave::webgpu)
  list(APPEND CMAKE_MODULE_PATH ${CMAKE_CURRENT_LIST_DIR})
  find_package(Wgpu QUIET)
  list(POP_BACK CMAKE_MODULE_PATH)
endif()
