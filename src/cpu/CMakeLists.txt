find_package(hwy QUIET GLOBAL)
cleave_require(hwy_FOUND libhwy-dev)

cleave_add_library(cpu
  SOURCES bands.cpp checks.cpp copier.cpp gather.cpp memory.cpp nest.cpp plan.cpp row_walk.cpp
          source.cpp staged_walk.cpp strided_walk.cpp
  USES cleave::os cleave::split)
target_link_libraries(cleave_cpu PRIVATE hwy::hwy)
if(CLEAVE_THREADS)
  find_package(Eigen3 QUIET NO_MODULE GLOBAL)
  cleave_require(Eigen3_FOUND libeigen3-dev)
  target_sources(cleave_cpu PRIVATE pool.cpp)
  target_link_libraries(cleave_cpu PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen> pthread)
else()
  target_sources(cleave_cpu PRIVATE no_pool.cpp)
endif()
# The workers and the cache of memory never end, so their library must outlast dlclose.
target_link_options(cleave_cpu INTERFACE $<$<PLATFORM_ID:Linux>:LINKER:-z,nodelete>)
# AVX3_DL has the byte lookup across 512 bits. SSE4 would add nothing to SSSE3. The shuffles need
# vectors of a fixed size, so NEON serves the CPUs that have SVE too.
target_compile_definitions(cleave_cpu PRIVATE HWY_WANT_AVX3_DL
  "HWY_DISABLED_TARGETS=(HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
