cmake_minimum_required(VERSION 3.25)
project(split_example LANGUAGES CXX)

if(NOT TARGET cleave::cleave)
  find_package(cleave 0.1 REQUIRED)
endif()

add_executable(split_example split.cpp)
target_link_libraries(split_example PRIVATE cleave::cleave)
