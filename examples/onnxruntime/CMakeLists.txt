cmake_minimum_required(VERSION 3.25)
project(onnxruntime_example LANGUAGES CXX)

find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime REQUIRED)
find_library(ONNXRUNTIME_LIBRARY onnxruntime REQUIRED)

# The host links onnxruntime alone, and loads Cleave at run time.
add_executable(onnxruntime_example host.cpp)
target_compile_features(onnxruntime_example PRIVATE cxx_std_17)
target_include_directories(onnxruntime_example SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
target_link_libraries(onnxruntime_example PRIVATE ${ONNXRUNTIME_LIBRARY})
