cmake_minimum_required(VERSION 3.25)
project(lower_example LANGUAGES CXX)

if(NOT TARGET cleave::cleave)
  find_package(cleave 0.1 REQUIRED)
endif()

add_executable(lower_example lower.cpp)
target_link_libraries(lower_example PRIVATE cleave::cleave)
