cleave_add_test(verify SOURCES engine_test.cpp USES cleave::verify)

# Never built here: it gives clang-tidy the flags for the files that only Emscripten compiles.
file(GLOB glue CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/js/wasm/rewriter/*.cpp)
add_library(wasm_glue OBJECT EXCLUDE_FROM_ALL ${glue} ${PROJECT_SOURCE_DIR}/js/wasm/no_system.cpp)
cleave_configure(wasm_glue)
target_link_libraries(wasm_glue PRIVATE cleave::verify)
