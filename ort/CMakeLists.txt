# The plug-in needs onnxruntime's headers, which Debian lacks, and none of its libraries.
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_ep_c_api.h
  HINTS ${PROJECT_SOURCE_DIR}/build/onnxruntime/include
  PATH_SUFFIXES onnxruntime onnxruntime/core/session)
if(NOT ONNXRUNTIME_INCLUDE_DIR)
  set(level STATUS)
  if(CLEAVE_BUILD_TESTS)
    set(level FATAL_ERROR)
  endif()
  message(${level} "No onnxruntime plug-in: run `make setup`, or set ONNXRUNTIME_INCLUDE_DIR")
  return()
endif()

add_library(cleave_ort MODULE claim.cpp nodes.cpp operator.cpp planner.cpp provider.cpp)
cleave_configure(cleave_ort)
target_include_directories(cleave_ort SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
target_compile_definitions(cleave_ort PRIVATE ORT_API_MANUAL_INIT CLEAVE_VERSION="${PROJECT_VERSION}")
target_link_libraries(cleave_ort PRIVATE cleave::cpu)
if(NOT CLEAVE_SANITIZE)  # Clang leaves its sanitizers' symbols for the host to bring.
  target_link_options(cleave_ort PRIVATE LINKER:--no-undefined)
endif()
install(TARGETS cleave_ort LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT library)
if(SKBUILD)
  install(TARGETS cleave_ort LIBRARY DESTINATION cleave COMPONENT python)
endif()

if(CLEAVE_BUILD_TESTS)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/ort tests)
endif()
