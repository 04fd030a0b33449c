cmake_minimum_required(VERSION 3.25)
project(webgpu_example LANGUAGES CXX)

if(NOT TARGET cleave::webgpu)
  find_package(cleave 0.1 REQUIRED)
endif()

add_executable(webgpu_example split.cpp)
target_link_libraries(webgpu_example PRIVATE cleave::webgpu)
