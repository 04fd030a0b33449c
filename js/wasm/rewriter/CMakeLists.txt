# The native program, for Node.js and the browser alike. js/src/rewriter gives it files.
add_compile_options(-O2 -DNDEBUG -fwasm-exceptions)
set(CLEAVE_HEADER_ONLY ON)
add_subdirectory(${root} cleave EXCLUDE_FROM_ALL)

# Every file would otherwise parse the standard library, and compile fmt, once more.
set_target_properties(cleave_fmt PROPERTIES INTERFACE_COMPILE_DEFINITIONS "")
target_precompile_headers(cleave_base PRIVATE
  <algorithm> <chrono> <complex> <deque> <filesystem> <functional> <map> <memory> <numeric>
  <optional> <ranges> <set> <span> <string> <unordered_map> <unordered_set> <variant> <vector>
  <fmt/format.h> <fmt/ranges.h>)
get_target_property(parts cleave INTERFACE_LINK_LIBRARIES)
list(FILTER parts INCLUDE REGEX ^cleave_)
foreach(part IN LISTS parts ITEMS cleave_program)
  set_target_properties(${part} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  if(NOT part STREQUAL cleave_base)
    target_precompile_headers(${part} REUSE_FROM cleave_base)
  endif()
endforeach()

# These come before the libraries, and so replace what those define too.
target_sources(cleave_program PRIVATE engine.cpp fmt.cpp link.cpp memory.cpp outline.cpp targets.cpp)
target_link_libraries(cleave_program PRIVATE cleave_json)
set_target_properties(cleave_program PROPERTIES EXCLUDE_FROM_ALL OFF
  RUNTIME_OUTPUT_DIRECTORY ${package}/dist/rewriter LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/imports.js)
target_link_options(cleave_program PRIVATE
  -fwasm-exceptions -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=8MB -Wl,--stack-first
  -sEXPORT_ES6 -sMODULARIZE -sENVIRONMENT=web -sINVOKE_RUN=0 -sFORCE_FILESYSTEM
  -sINCOMING_MODULE_JS_API=instantiateWasm,preRun
  -sEXPORTED_FUNCTIONS=_main,_malloc,_fflush,_cleave_outline,_cleave_targets
  -sEXPORTED_RUNTIME_METHODS=FS,ENV,ERRNO_CODES,HEAPU8,UTF8ToString,stringToNewUTF8
  --js-library=${CMAKE_CURRENT_SOURCE_DIR}/imports.js)
