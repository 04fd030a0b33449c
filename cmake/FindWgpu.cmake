# Finds wgpu-native and webgpu.h as the target Wgpu::Wgpu. Wgpu_ROOT names their prefix.
find_library(Wgpu_LIBRARY wgpu_native)
find_path(Wgpu_INCLUDE_DIR wgpu.h PATH_SUFFIXES webgpu)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Wgpu REQUIRED_VARS Wgpu_LIBRARY Wgpu_INCLUDE_DIR)

if(Wgpu_FOUND AND NOT TARGET Wgpu::Wgpu)
  add_library(Wgpu::Wgpu SHARED IMPORTED GLOBAL)
  set_target_properties(Wgpu::Wgpu PROPERTIES IMPORTED_NO_SONAME ON
    IMPORTED_LOCATION ${Wgpu_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${Wgpu_INCLUDE_DIR})
endif()
