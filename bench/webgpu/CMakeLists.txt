if(NOT TARGET cleave::webgpu)
  return()
endif()

add_executable(webgpu_bench native.cpp)
cleave_configure(webgpu_bench)
target_link_libraries(webgpu_bench PRIVATE cleave::webgpu cleave_json)
