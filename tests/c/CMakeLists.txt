cleave_add_test(c_api SOURCES api_test.cpp USES cleave::c)
target_compile_definitions(c_api_test PRIVATE MODEL="${PROJECT_SOURCE_DIR}/examples/recurrent.onnx")
