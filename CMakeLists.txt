cmake_minimum_required(VERSION 3.25)
project(cleave VERSION 0.1.0 LANGUAGES C CXX)

option(CLEAVE_BUILD_TESTS "Build the tests, examples and benchmarks" OFF)
option(CLEAVE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(CLEAVE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
include(cmake/Targets.cmake)

find_package(fmt 9 QUIET)
cleave_require(fmt_FOUND libfmt-dev)

add_library(cleave INTERFACE)
add_library(cleave::cleave ALIAS cleave)

add_subdirectory(src/base)
add_subdirectory(src/split)
add_subdirectory(src/cpu)
add_subdirectory(src/webgpu)

if(SKBUILD)
  add_subdirectory(python)
endif()

if(CLEAVE_BUILD_TESTS)
  enable_testing()
  find_package(GTest QUIET)
  cleave_require(GTest_FOUND libgtest-dev)
  add_subdirectory(tests/split)
  add_subdirectory(tests/cpu)
  add_subdirectory(tests/webgpu)
  add_subdirectory(bench/kernel)
endif()

add_subdirectory(ort)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/cleave)
write_basic_package_version_file(cleave-config-version.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS cleave EXPORT cleave COMPONENT library)
install(DIRECTORY include/cleave TYPE INCLUDE COMPONENT library)
install(EXPORT cleave NAMESPACE cleave:: FILE cleave-targets.cmake
        DESTINATION ${package_dir} COMPONENT library)
install(FILES cmake/cleave-config.cmake ${PROJECT_BINARY_DIR}/cleave-config-version.cmake
        DESTINATION ${package_dir} COMPONENT library)
