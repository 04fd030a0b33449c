# The package's two WebAssembly modules. make/javascript.mk builds them with Emscripten.
cmake_minimum_required(VERSION 3.25)
project(cleave_wasm LANGUAGES C CXX)

set(root ${PROJECT_SOURCE_DIR}/../..)
set(package ${PROJECT_SOURCE_DIR}/..)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
# Above -O1 the link runs Binaryen, and conda-forge's is too old for its Emscripten.
add_link_options(-O1 -sASSERTIONS=0 -sAUTO_NATIVE_LIBRARIES=0 -sAUTO_JS_LIBRARIES=0
                 -sALLOW_MEMORY_GROWTH -Wl,--strip-all)

add_subdirectory(rewriter)

# The kernel's rules and planner, apart from the rewriter so that they stay small.
function(add_bare_module name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "SOURCES;SHARED;EXPORTS")
  list(TRANSFORM ARG_SHARED PREPEND ${root}/src/)
  list(TRANSFORM ARG_EXPORTS PREPEND -Wl,--export=)
  add_executable(${name} ${ARG_SOURCES} ${ARG_SHARED} no_system.cpp)
  set_target_properties(${name} PROPERTIES SUFFIX .wasm)
  target_include_directories(${name} PRIVATE ${root}/include ${root}/src)
  target_link_libraries(${name} PRIVATE cleave_fmt)
  target_compile_options(${name} PRIVATE -Wall -Os -flto -fno-exceptions -fno-rtti)
  # Messages hold only integers and text, so fmt needs neither floats nor locales.
  target_compile_definitions(${name} PRIVATE NDEBUG FMT_HEADER_ONLY FMT_USE_FLOAT=0 FMT_USE_DOUBLE=0
                             FMT_USE_LONG_DOUBLE=0 "FMT_STATIC_THOUSANDS_SEPARATOR=','")
  target_link_options(${name} PRIVATE --no-entry -sMALLOC=emmalloc -sINITIAL_HEAP=0
                      -Wl,--compress-relocations ${ARG_EXPORTS})
endfunction()

add_bare_module(planner
  SOURCES exports.cpp
  SHARED base/element_type.cpp base/text.cpp split/layout.cpp split/pieces.cpp split/rules.cpp
         webgpu/dealing.cpp webgpu/placement.cpp webgpu/planner.cpp webgpu/shader.cpp
         webgpu/tiler.cpp
  EXPORTS cleave_request cleave_shapes cleave_plan cleave_wgsl cleave_text)
add_bare_module(data_types SOURCES data_types.cpp SHARED base/element_type.cpp EXPORTS cleave_text)

add_custom_command(OUTPUT ${package}/dist/wasm.js ${package}/src/data-types.ts
  COMMAND node ${package}/tools/embed.js $<TARGET_FILE:planner> $<TARGET_FILE:data_types>
  DEPENDS planner data_types ${package}/tools/embed.js)
add_custom_target(kernel ALL DEPENDS ${package}/dist/wasm.js)
