cmake_minimum_required(VERSION 3.25)
project(c_example LANGUAGES C)

find_package(cleave 0.1 REQUIRED)

add_executable(c_example example.c)
target_link_libraries(c_example PRIVATE cleave::c)
