cmake_minimum_required(VERSION 3.25)
project(rust_example LANGUAGES C)

find_package(cleave 0.1 REQUIRED)
find_program(RUSTC rustc REQUIRED)

set(folder $<TARGET_FILE_DIR:cleave::c>)
add_custom_command(OUTPUT rust_example DEPENDS example.rs VERBATIM
  COMMAND ${RUSTC} --edition 2021 ${CMAKE_CURRENT_SOURCE_DIR}/example.rs -o rust_example
          -L ${folder} -C link-arg=-Wl,-rpath,${folder})
add_custom_target(rust ALL DEPENDS rust_example)
