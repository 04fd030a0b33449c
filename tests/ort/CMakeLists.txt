set(ONNXRUNTIME_LIBRARY ${PROJECT_SOURCE_DIR}/build/onnxruntime-oldest/libonnxruntime.so.1)
add_subdirectory(${PROJECT_SOURCE_DIR}/examples/onnxruntime example)

cleave_add_test(ort_version SOURCES api_places_test.cpp version_test.cpp USES ${CMAKE_DL_LIBS})
target_include_directories(ort_version_test SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
target_compile_definitions(ort_version_test PRIVATE PLUG_IN="$<TARGET_FILE:cleave_ort>")
add_dependencies(ort_version_test cleave_ort)
