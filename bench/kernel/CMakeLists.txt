add_library(bench_native MODULE native.cpp)
cleave_configure(bench_native)
target_link_libraries(bench_native PRIVATE cleave::cpu hwy::hwy)
